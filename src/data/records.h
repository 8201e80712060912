/* What a data set is made of, for readers, writers and the store. Frames lie one after another, each as
 *
 *     ls_record, positions[atoms, 3], forces[atoms, 3], atomic numbers[atoms], config_type, NULs
 *
 * padded to a multiple of 8 bytes. They hold no pointers, so they can be mapped from a file. */
#ifndef LS_DATA_RECORDS_H
#define LS_DATA_RECORDS_H

#include "base/text.h"
#include "data/sample.h"
#include "data/span.h"

typedef struct {
    uint64_t line, text_at;
    uint32_t atom_count, type_length;
    uint32_t file, number; /* in a collection: which of its files, from 0, and which frame of that, from 1 */
    uint8_t periodic[3], has[LS_LABEL_COUNT], has_weight;
    uint8_t keeps_own_name[LS_LABEL_COUNT]; /* the label came from the key that ls_label_name() gives */
    uint8_t is_converted;                   /* so the units that its text states are no longer true */
    double cell[3][3], energy, stress[3][3], weight, label_weights[LS_LABEL_COUNT];
} ls_record;

/* The bytes of the whole frame. The last 1 is the NUL that ends config_type. */
static inline size_t ls_record_bytes(const ls_record *record) {
    return ls_round_up(sizeof *record + record->atom_count * (6 * sizeof(double) + 1) + record->type_length +
                           1,
                       sizeof(double));
}

static inline const uint8_t *ls_record_numbers(const ls_record *record) {
    return (const uint8_t *)(record + 1) + record->atom_count * (6 * sizeof(double));
}

static inline ls_label ls_label_of(ls_key_kind key) {
    return key == LS_KEY_ENERGY ? LS_ENERGY : key == LS_KEY_FORCES ? LS_FORCES : LS_STRESS;
}

/* One with no cell and no labels. */
ls_record ls_record_blank(void);

/* Sets the stress to the symmetric part of 9 numbers, or to 6 in the order xx yy zz yz xz xy, over `divisor`.
 */
void ls_stress_from(const double *values, size_t count, double divisor, double stress[3][3]);

double ls_record_volume(const ls_record *record);

/* All of a sample that the record itself holds: no array, path or number. */
ls_sample ls_record_sample(const ls_record *record);

/* The frame that a reader is putting together. Zero it before the first use. */
typedef struct {
    ls_record record;
    ls_span config_type;
    bool stress_is_from_virial, stress_is_placeholder;
    uint8_t *atomic_numbers;
    double (*positions)[3], (*forces)[3];
    size_t number_capacity, position_capacity, force_capacity;
} ls_next_frame;

ls_status ls_next_frame_reserve(ls_next_frame *frame, size_t atom_count);
void ls_next_frame_release(ls_next_frame *frame);

typedef struct {
    char text[400];
} ls_name_list;

typedef struct {
    uint64_t count, first, last; /* frames are numbered from 1 */
    uint64_t file;               /* that has the first, in a collection */
} ls_some_frames;

/* Names the first of the frames, for a message. `collection` may be NULL. */
ls_frame_words ls_name_first(const ls_some_frames *frames, const struct ls_collection *collection);

/* Why a step of a run gives no frame. */
typedef enum {
    LS_STEP_UNCONVERGED,
    LS_STEP_MACHINE_LEARNED,
    LS_STEP_INCOMPLETE,
    LS_STEP_CUT_OFF,
    LS_STEP_FAULT_COUNT
} ls_step_fault;

/* What a reader has found out about a file's labels. Like the frames, it can be mapped. */
typedef struct {
    ls_shown keys[LS_LABEL_COUNT];       /* where the labels came from; empty for one that no frame has */
    ls_name_list rivals[LS_LABEL_COUNT]; /* empty unless it is not clear which key has the label */
    ls_name_list other_energies;         /* such as REF_energy, where that differs from `energy` */
    ls_name_list names;                  /* of all keys and columns */
    ls_name_list units;                  /* those that the file states, and that were converted */
    ls_some_frames converted, placeholders[LS_LABEL_COUNT], predictions;
    ls_some_frames free_energies; /* which differ from the energy */
    ls_some_frames weighted;      /* with a weight, of the frame or a label, that is not 1 */
    uint64_t steps_left_out[LS_STEP_FAULT_COUNT];
    uint8_t is_guessed[LS_LABEL_COUNT], converts_energy;
} ls_file_facts;

/* What a reader makes of a file. */
typedef struct ls_reading {
    /* The frames' bytes go to `put`. If `take` is set, the frames go to it instead, one by one, and no
     * offsets are kept. It may clear the text. */
    ls_status (*put)(void *sink, const void *bytes, size_t size);
    ls_status (*take)(struct ls_reading *reading, ls_next_frame *frame);
    void *sink;
    bool is_in_collection; /* of a collection, which sums up for all its files */
    uint64_t frame_bytes, *offsets;
    size_t frame_count, offset_capacity;
    ls_file_facts facts;
    ls_text notes; /* for the user: each an ls_log_level as a digit, a message and a NUL */
    ls_text text;  /* for prediction: each frame's lines after the count, ended by '\n' */
} ls_reading;

ls_status ls_reading_add(ls_reading *reading, ls_next_frame *frame);

/* Counts the frame that is being read, once. */
void ls_count_frame(ls_some_frames *frames, const ls_reading *reading);

/* After the last frame, notes what was converted or left out. */
void ls_reading_sum_up(ls_reading *reading, const ls_read_options *options);

/* Messages wait here, so that they can be given again whenever a store is reused. */
void ls_reading_note(ls_reading *reading, ls_log_level level, const char *format, ...) LS_PRINTF(3);

/* Returns LS_ERR_INPUT, with the message for a sound file that gave no frame. */
ls_status ls_refuse_no_frames(const char *path);

/* Logs the notes of a reading. */
void ls_give_notes(const char *path, ls_span notes);

void ls_reading_release(ls_reading *reading);

typedef ls_status (*ls_format_reader)(const char *path, const ls_read_options *options, ls_reading *reading);

/* A view of a finished reading, in memory or in a store. */
typedef struct {
    const char *frames;
    const uint64_t *offsets; /* [frame_count] */
    size_t frame_count;
    const ls_file_facts *facts;
    ls_span notes;
} ls_contents;

static inline const ls_record *ls_contents_record(const ls_contents *contents, size_t index) {
    return (const void *)(contents->frames + contents->offsets[index]);
}

/* With its arrays and its place, but no path or number. */
ls_sample ls_contents_sample(const ls_contents *contents, size_t index);

typedef struct {
    void *bytes;
    size_t size;
} ls_mapping;

/* Empty for a data set that is in one piece. */
typedef struct {
    struct ls_dataset *at;
    size_t count;
} ls_pieces;

struct ls_dataset {
    ls_pool pool;
    const char *path;
    bool keeps_text, is_read_as_in_0_1;
    ls_transforms transforms;
    ls_contents contents;
    size_t size; /* the frames that it shows */

    const size_t *kept; /* [size], the indices in the contents of the frames that count; or NULL for all */

    /* Where weights are used: */
    double *no_forces; /* NaNs, in place of forces that weigh 0 */
    bool weighs_nothing;

    struct ls_amendments *amendments; /* or NULL */

    struct ls_collection *collection; /* or NULL for one file */
    ls_pieces parts, slices;          /* see collection/parts.h */

    /* The contents lie in a store, */
    ls_mapping mapping;
    /* or in these two, */
    ls_reading reading;
    ls_text frames;
    /* or else the frames are those of other data sets, and only the size is set. */
    struct ls_subset *joined;
    /* A part or a slice has a run of its collection's frames, and the facts of them all. */
    struct ls_dataset *whole;
    size_t first;
};

/* Where a data set's frame lies in its contents. */
static inline size_t ls_dataset_place(const struct ls_dataset *dataset, size_t index) {
    return dataset->kept ? dataset->kept[index] : index;
}

#endif
