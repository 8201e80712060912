#include "fit/device/comparer.h"

#include "base/device/text.h"
#include "fit/device/tables.h"

#include "bins.h.h"
#include "compare.cl.h"
#include "limbs.h.h"
#include "penalty.h.h"
#include "stress.h.h"
#include "tables.h.h"

_Static_assert((int)LS_OF_ENERGY == LS_ENERGY && (int)LS_OF_FORCES == LS_FORCES &&
                   (int)LS_OF_STRESS == LS_STRESS,
               "the kernels number labels as the host does");
_Static_assert((int)LS_NUMBERS_OF_FRAME == LS_FRAME_NUMBERS && (int)LS_FAULT_TERMS == LS_MAX_TERMS,
               "and know its sizes");
_Static_assert(offsetof(ls_bin_sums, infinities) == LS_INFINITY_WORD * sizeof(int64_t) &&
                   offsetof(ls_bin_sums, huge) == LS_HUGE_WORD * sizeof(int64_t) &&
                   offsetof(ls_bin_sums, size) == LS_FIRST_LIMB_WORD * sizeof(int64_t) &&
                   (int)LS_BIN_WORDS <= LS_COMPARE_THREADS,
               "a thread takes each word of a bin");

/* These are enough to fill a GPU, and few enough to merge in turn. */
enum { TALLY_WORK_GROUPS = 1024, MOST_SLICES = 64 };

enum { SLOPES, TALLY, MERGE, KERNELS };

typedef struct {
    size_t terms, strata, share_rows, bins;
} table_sizes;

struct ls_comparer {
    const ls_model_spec *spec;
    ls_pool pool;
    ls_buffer *buffer;
    ls_kernel *kernels[KERNELS];
    table_sizes most;

    /* The host's copy of the tables, which start with the job, and of the totals. */
    char *tables;
    int64_t *totals;
    ls_statistics *fetched;

    ls_measures measures;
    table_sizes listed;
    struct {
        const ls_terms *table;
        const ls_term *term;
    } terms[2 * LS_MAX_TERMS]; /* the loss's come first, and keep their numbers */
    size_t frame_count;        /* of the waves so far */
};

/* Memory */

static table_sizes sizes_for(const ls_fit_sets *sets, size_t bins) {
    table_sizes most = {.bins = bins};
    for (size_t k = 0; k < ls_fit_set_count(sets); k++) {
        const ls_terms *tables[] = {ls_fit_set_at(sets, k)->loss, ls_fit_set_at(sets, k)->metrics};
        size_t terms = 0, strata = 0;
        for (size_t i = 0; i < LS_COUNT(tables); i++)
            for (size_t t = 0; tables[i] && t < tables[i]->count; t++, terms++) {
                strata += tables[i]->terms[t].stratum_count;
                most.share_rows += i == 0 && tables[i]->terms[t].per_type;
            }
        most.terms = ls_max_size(most.terms, terms);
        most.strata = ls_max_size(most.strata, strata);
    }
    return most;
}

static int64_t take(size_t *used, size_t count, size_t size) {
    const size_t place = *used;
    *used += ls_round_up(count * size, LS_ALIGNMENT);
    return (int64_t)place;
}

/* The tables that stay the same from wave to wave. Returns where they end. */
static size_t place_terms(ls_compare_job *job, table_sizes most) {
    size_t used = ls_round_up(sizeof *job, LS_ALIGNMENT);
    job->terms = take(&used, most.terms, sizeof(ls_listed_term));
    job->strata = take(&used, most.strata, sizeof(ls_stratum));
    job->bins = take(&used, most.bins, sizeof(ls_listed_bin));
    return used;
}

/* A wave's tables follow closely, so that one short copy sends all. Returns where they end. */
static size_t place_frames(ls_compare_job *job, size_t used, table_sizes sizes, size_t frames) {
    job->frames = take(&used, frames, sizeof(ls_listed_frame));
    job->factors = take(&used, frames * sizes.terms, sizeof(ls_term_factors));
    job->shares = take(&used, frames * sizes.share_rows * (size_t)job->type_count, sizeof(double));
    return used;
}

static size_t most_slices(size_t bins) {
    return ls_min_size(ls_divide_up(TALLY_WORK_GROUPS, bins), MOST_SLICES);
}

/* Returns the buffer's size. */
static size_t lay_out(ls_compare_job *job, const ls_model_spec *spec, table_sizes most) {
    *job = (ls_compare_job){.type_count = (int32_t)spec->type_count, .largest = ls_largest_loss(spec)};
    size_t used = place_frames(job, place_terms(job, most), most, LS_MOST_WAVE_FRAMES);
    job->partials = take(&used, most.bins * most_slices(most.bins) * LS_BIN_WORDS, sizeof(int64_t));
    job->totals = take(&used, 1 + most.bins * LS_BIN_WORDS, sizeof(int64_t));
    return used;
}

size_t ls_comparer_bytes(const ls_model_spec *spec, const ls_fit_sets *sets, size_t bins) {
    return lay_out(&(ls_compare_job){0}, spec, sizes_for(sets, bins));
}

static ls_status compile(ls_comparer *self, ls_device *device) {
    static const char *const names[KERNELS] = {"loss_slopes", "tally_slices", "merge_slices"};
    const char *const parts[] = {limbs_h, bins_h, stress_h, penalty_h, tables_h, compare_cl};
    ls_text text = {0};
    ls_kernel_text_start(&text, LS_F64);
    ls_kernel_text_add(&text, parts, LS_COUNT(parts));

    ls_program *program;
    ls_status status = LS_OK;
    LS_TRY(ls_text_status(&text));
    LS_TRY(ls_program_compile(device, ls_text_string(&text), &program));
    for (size_t k = 0; k < KERNELS; k++)
        LS_TRY(ls_program_kernel(program, names[k], LS_COMPARE_THREADS, &self->kernels[k]));
done:
    ls_text_release(&text);
    return status;
}

ls_status ls_comparer_create(ls_device *device, const ls_model_spec *spec, const ls_fit_sets *sets,
                             size_t bins, ls_comparer **out) {
    ls_comparer *self = *out = NULL;
    ls_status status = LS_OK;
    LS_TRY(LS_ALLOC(self, 1));
    self->spec = spec;
    self->most = sizes_for(sets, bins);

    ls_compare_job job;
    LS_TRY(ls_buffer_create(device, lay_out(&job, spec, self->most), &self->buffer));
    LS_TRY(LS_POOL_ALLOC(&self->pool, self->tables, (size_t)job.partials));
    memcpy(self->tables, &job, sizeof job);
    LS_TRY(LS_POOL_ALLOC(&self->pool, self->totals, 1 + bins * LS_BIN_WORDS));
    LS_TRY(ls_statistics_create(bins, &self->fetched));
    LS_TRY(compile(self, device));

    *out = self;
    self = NULL;
done:
    ls_comparer_destroy(self);
    return status;
}

void ls_comparer_destroy(ls_comparer *self) {
    if (!self) return;
    ls_buffer_destroy(self->buffer);
    ls_statistics_destroy(self->fetched);
    ls_pool_release(&self->pool);
    free(self);
}

/* Terms and bins */

static ls_compare_job *job_of(const ls_comparer *self) {
    return (ls_compare_job *)self->tables;
}

#define TABLE(self, type, name) ((type *)((self)->tables + job_of(self)->name))

static void list_bins(ls_comparer *self, ls_listed_bin bin, bool by_type) {
    for (size_t type = 0; type < (by_type ? self->spec->type_count : 1); type++) {
        bin.type = by_type ? (int32_t)type : -1;
        TABLE(self, ls_listed_bin, bins)[self->listed.bins++] = bin;
    }
}

static void list_term(ls_comparer *self, const ls_terms *table, const ls_term *term, bool is_loss) {
    const bool owns_bins = ls_term_own_bins(table, term, self->spec->type_count) > 0;
    const bool is_trained = is_loss && term->coefficient != 0;
    if (!is_loss && !owns_bins) return;

    table_sizes *listed = &self->listed;
    const size_t index = listed->terms++;
    const int32_t label = (int32_t)ls_field_label(term->field);
    self->terms[index].table = table;
    self->terms[index].term = term;

    ls_listed_term *terms = TABLE(self, ls_listed_term, terms);
    terms[index] = (ls_listed_term){
        .label = label,
        .measure = (int32_t)term->measure,
        .is_trained = is_trained,
        .share_row = is_trained && term->per_type ? (int32_t)listed->share_rows++ : -1,
        .first_stratum = (int32_t)listed->strata,
        .stratum_count = (int32_t)term->stratum_count,
    };

    for (size_t k = 0; k < term->stratum_count; k++)
        TABLE(self, ls_stratum, strata)[listed->strata++] = term->strata[k];
    if (owns_bins) list_bins(self, (ls_listed_bin){label, .term = (int32_t)index}, term->per_type);
}

void ls_comparer_begin(ls_comparer *self, ls_measures measures) {
    self->measures = measures;
    self->listed = (table_sizes){0};
    self->frame_count = 0;
    for (ls_field field = 0; field <= LS_FIELD_FORCES; field++) {
        const ls_listed_bin bin = {(int32_t)ls_field_label(field), .term = -1,
                                   .is_per_atom = field == LS_FIELD_PER_ATOM_ENERGY};
        list_bins(self, bin, field == LS_FIELD_FORCES);
    }

    for (size_t t = 0; measures.loss && t < measures.loss->count; t++)
        list_term(self, measures.loss, &measures.loss->terms[t], true);
    for (size_t t = 0; measures.metrics && t < measures.metrics->count; t++)
        list_term(self, measures.metrics, &measures.metrics->terms[t], false);
    job_of(self)->term_count = (int32_t)self->listed.terms;
    job_of(self)->share_rows = (int32_t)self->listed.share_rows;
}

/* Waves */

static void list_frame(const ls_comparer *self, size_t index, const ls_compared_frame *frame) {
    const ls_sample *sample = &frame->sample;
    const size_t types = self->spec->type_count;
    ls_listed_frame *frames = TABLE(self, ls_listed_frame, frames);
    frames[index] = (ls_listed_frame){ls_frame_volume(&sample->frame), (double)sample->frame.atom_count,
                                      .is_replayed = self->measures.loss && frame->batch->replay_weight > 0};

    ls_term_factors *factors = TABLE(self, ls_term_factors, factors) + index * self->listed.terms;
    double *shares = TABLE(self, double, shares) + index * self->listed.share_rows * types;
    for (size_t t = 0; t < self->listed.terms; t++) {
        const ls_listed_term *listed = &TABLE(self, ls_listed_term, terms)[t];
        const ls_terms *table = self->terms[t].table;
        const ls_term *term = self->terms[t].term;
        factors[t].scale = ls_term_scale(term, &sample->frame);
        factors[t].weight = ls_label_weight(&table->weights, sample, ls_field_label(term->field));
        if (!listed->is_trained) continue;

        factors[t].slope_weight = ls_term_slope_weight(table, term, sample, frame->batch, frame->weight);
        if (term->per_type)
            ls_term_type_shares(term, frame->batch, types, shares + (size_t)listed->share_row * types);
    }
}

static void describe_wave(ls_compare_job *job, const ls_wave *wave) {
    job->frame_count = (int32_t)wave->frame_count;
    job->atom_count = (int32_t)wave->atom_count;

    job->frame_of_atom = (int64_t)wave->frame_of_atom;
    job->types = (int64_t)wave->types;
    job->sums = (int64_t)wave->sums;
    job->labels = (int64_t)wave->labels;
    job->slopes = (int64_t)wave->slopes;
    job->forces = (int64_t)wave->forces;
    job->force_labels = (int64_t)wave->force_labels;
    job->force_slopes = (int64_t)wave->force_slopes;
}

void ls_comparer_add_wave(ls_comparer *self, const ls_wave *wave, const ls_compared_frame *frames) {
    ls_compare_job *job = job_of(self);
    const size_t entries = 3 * wave->atom_count + LS_FRAME_NUMBERS * wave->frame_count;
    const size_t work_groups = ls_divide_up(entries, LS_COMPARE_THREADS);
    const size_t slices = ls_min_size(work_groups, most_slices(self->most.bins));
    describe_wave(job, wave);
    job->fault = LS_NO_FAULT;
    job->first_frame = (int32_t)self->frame_count;
    job->slices = (int32_t)slices;
    self->frame_count += wave->frame_count;

    const size_t bytes = place_frames(job, (size_t)job->frames, self->listed, wave->frame_count);
    for (size_t k = 0; k < wave->frame_count; k++)
        list_frame(self, k, &frames[k]);
    ls_buffer_upload(self->buffer, 0, self->tables, bytes);

    const ls_argument tables = ls_buffer_argument(self->buffer), arrays = ls_buffer_argument(wave->buffer);
    if (self->measures.loss) LS_LAUNCH(self->kernels[SLOPES], work_groups, tables, arrays);
    LS_LAUNCH(self->kernels[TALLY], self->listed.bins * slices, tables, arrays);
    LS_LAUNCH(self->kernels[MERGE], self->listed.bins, tables);
}

void ls_comparer_fetch(ls_comparer *self) {
    const size_t words = 1 + self->listed.bins * LS_BIN_WORDS;
    memset(self->totals + words, 0, (self->most.bins - self->listed.bins) * LS_BIN_WORDS * sizeof(int64_t));
    ls_buffer_download(self->totals, self->buffer, (size_t)job_of(self)->totals, words * sizeof(int64_t));
}

ls_status ls_comparer_finish(ls_comparer *self, ls_statistics *statistics, size_t *frame) {
    LS_CHECK(ls_statistics_set_state(self->fetched, self->totals + 1, self->most.bins * LS_BIN_WORDS));
    LS_CHECK(ls_statistics_merge(statistics, self->fetched));

    const size_t fault = (size_t)self->totals[0];
    if (fault == LS_NO_FAULT) return LS_OK;
    *frame = fault / LS_FAULT_TERMS;
    return ls_refuse_infinite_loss(self->terms[fault % LS_FAULT_TERMS].term);
}
