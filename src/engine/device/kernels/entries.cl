/* The engine's kernels. A work-group finds its tensor in a table, and each thread takes one element, in
 * that tensor's precision. */

#define BY_PRECISION(is_double, name, arguments) ((is_double) ? name##_64 arguments : name##_32 arguments)

/* The last job that starts at or before this work-group. */
FUNCTION ls_sum_job find_sum_job(GLOBAL const ls_sum_job *jobs, int count) {
    int low = 0, high = count - 1;
    while (low < high) {
        const int middle = (low + high + 1) / 2;
        if (jobs[middle].first_work_group <= GROUP)
            low = middle;
        else
            high = middle - 1;
    }
    return jobs[low];
}

/* Adds terms from `source` to a block's limbs. If it `rounds`, it writes the block's sum in their place. */
KERNEL(256) add_terms(GLOBAL char *memory, GLOBAL const char *source, int64 job_count, int64 rounds) {
    SHARED int level[1];
    GLOBAL const ls_sum_job *jobs = AT(const ls_sum_job, memory, REGION(sum_jobs));
    GLOBAL const ls_term *terms = (GLOBAL const ls_term *)(jobs + job_count);
    const ls_sum_job job = find_sum_job(jobs, (int)job_count);
    const int64 block = GROUP - job.first_work_group, i = block * LS_WORK_GROUP_THREADS + THREAD;

    const int held = job.has_limbs ? memory[job.levels + block] : 0;
    if (THREAD == 0) level[0] = held;
    BARRIER();

    if (i < job.count) {
        const int needed = BY_PRECISION(job.is_double, needed_level, (memory, source, terms, &job, i));
        if (needed > held) ATOMIC_MAX(level, needed);
    }
    BARRIER();

    if (i < job.count)
        BY_PRECISION(job.is_double, add_element,
                     (memory, source, terms, &job, i, held, level[0], rounds != 0));
    if (THREAD == 0) memory[job.levels + block] = (char)level[0];
}

/* This work-group's segment. `owners` is the place of a list that has each work-group's. */
FUNCTION GLOBAL const ls_segment *segment_among(GLOBAL char *memory, int64 owners) {
    return AT(const ls_segment, memory, REGION(segments)) + AT(const int, memory, owners)[GROUP];
}

FUNCTION GLOBAL const ls_descent_job *job_of(GLOBAL char *memory, GLOBAL const ls_segment *segment) {
    return AT(const ls_descent_job, memory, REGION(descents)) + segment->parameter;
}

FUNCTION int64 element_in(GLOBAL const ls_segment *segment) {
    return (GROUP - segment->first_block) * LS_WORK_GROUP_THREADS + THREAD;
}

/* Writes the block's sum of squares, in the CPU's order. It sees the block as rows of LS_TILE, and adds
 * first what follows the last whole row, and then the sum down each column.
 * squares: [LS_WORK_GROUP_THREADS + LS_TILE] */
FUNCTION void sum_squares(GLOBAL char *memory, GLOBAL const ls_segment *segment, LOCAL double *squares,
                          double own) {
    const int64 left = segment->count - (GROUP - segment->first_block) * LS_WORK_GROUP_THREADS;
    const int count = left < LS_WORK_GROUP_THREADS ? (int)left : LS_WORK_GROUP_THREADS,
              in_rows = count / LS_TILE * LS_TILE;
    squares[THREAD] = own;
    BARRIER();

    if (THREAD < LS_TILE) {
        double column = 0;
        for (int k = THREAD; k < in_rows; k += LS_TILE)
            column += squares[k];
        squares[LS_WORK_GROUP_THREADS + THREAD] = column;
    }
    BARRIER();

    if (THREAD == 0) {
        double total = 0;
        for (int k = in_rows; k < count; k++)
            total += squares[k];
        for (int k = 0; k < LS_TILE; k++)
            total += squares[LS_WORK_GROUP_THREADS + k];
        AT(double, memory, REGION(squares))[GROUP] = total;
    }
}

/* gradient = the sum of the parameter's sources. Each block also writes its sum of squares, for the norm. */
KERNEL(256) gather_gradients(GLOBAL char *memory) {
    SHARED double squares[LS_WORK_GROUP_THREADS + LS_TILE];
    GLOBAL const ls_segment *segment = segment_among(memory, REGION(segment_of_block));
    const int64 i = element_in(segment);
    const double own =
        i < segment->count ? BY_PRECISION(segment->is_double, gather_element, (memory, segment, i)) : 0;
    sum_squares(memory, segment, squares, own);
}

/* Moves the weights, the moments and the average of every parameter that Muon does not. */
KERNEL(256) descend(GLOBAL char *memory) {
    GLOBAL const ls_segment *segment = segment_among(memory, REGION(segment_of_block));
    GLOBAL const ls_descent_job *job = job_of(memory, segment);
    const int64 i = element_in(segment);
    if (i < segment->count && job->moves_by != LS_BY_MUON)
        BY_PRECISION(segment->is_double, descend_element, (memory, segment, job, i));
}

/* Moves Muon's momentum, and writes the direction with each block's sum of squares. */
KERNEL(256) muon_begin(GLOBAL char *memory) {
    SHARED double squares[LS_WORK_GROUP_THREADS + LS_TILE];
    GLOBAL const ls_segment *segment = segment_among(memory, REGION(segment_of_block));
    GLOBAL const ls_descent_job *job = job_of(memory, segment);
    const int64 i = element_in(segment);
    const bool moves = i < segment->count && job->moves_by == LS_BY_MUON;
    const double own = moves ? BY_PRECISION(segment->is_double, muon_begin, (memory, segment, job, i)) : 0;
    sum_squares(memory, segment, squares, own);
}

/* The thread's place in an upright matrix, whose tiles are numbered by rows. */
FUNCTION int64 row_in(GLOBAL const ls_segment *segment) {
    return (GROUP - (int)segment->first_tile) / (int)(segment->width / LS_TILE) * LS_TILE + THREAD / LS_TILE;
}

FUNCTION int64 column_in(GLOBAL const ls_segment *segment) {
    return (GROUP - (int)segment->first_tile) % (int)(segment->width / LS_TILE) * LS_TILE + THREAD % LS_TILE;
}

/* y = direction / its Frobenius norm */
KERNEL(256) muon_normalize(GLOBAL char *memory) {
    SHARED double norm[1];
    GLOBAL const ls_segment *segment = segment_among(memory, REGION(segment_of_tile));
    if (THREAD == 0) {
        GLOBAL const double *squares = AT(const double, memory, REGION(squares)) + segment->first_block;
        double total = 0;
        for (int64 block = 0; block * LS_WORK_GROUP_THREADS < segment->count; block++)
            total += squares[block];
        norm[0] = sqrt(total);
    }
    BARRIER();

    const int64 row = row_in(segment), column = column_in(segment);
    if (row < segment->height && job_of(memory, segment)->moves_by == LS_BY_MUON)
        BY_PRECISION(segment->is_double, muon_normalize, (memory, segment, row, column, norm[0]));
}

/* One of the three products of a Newton-Schulz round, with a thread for each element of the result. */
KERNEL(256) muon_multiply(GLOBAL char *memory, int64 round, int64 product) {
    GLOBAL const ls_segment *segment = segment_among(memory, REGION(segment_of_tile));
    const int64 row = row_in(segment), column = column_in(segment);
    const int64 rows = product == LS_MUON_NEXT ? segment->height : segment->width;
    if (row < rows && job_of(memory, segment)->moves_by == LS_BY_MUON)
        BY_PRECISION(segment->is_double, muon_multiply, (memory, segment, row, column, round, product));
}

/* Moves the weights along the orthogonalized direction, and the average after them. */
KERNEL(256) muon_move(GLOBAL char *memory) {
    GLOBAL const ls_segment *segment = segment_among(memory, REGION(segment_of_block));
    GLOBAL const ls_descent_job *job = job_of(memory, segment);
    const int64 i = element_in(segment);
    if (i < segment->count && job->moves_by == LS_BY_MUON)
        BY_PRECISION(segment->is_double, muon_move, (memory, segment, job, i));
}
