#include "data/dft/vasp.h"

#include "atoms/neighbours.h"

uint8_t ls_vasp_element(ls_span title) {
    uint8_t number = 0;
    while (!number && title.at < title.end)
        number = ls_element_before_tag(ls_span_take_word(&title));
    return number;
}

ls_status ls_vasp_add_species(ls_vasp_species *species, ls_span *rest) {
    const ls_span written = ls_span_trim(*rest);
    if (species->count == LS_MAX_DFT_SPECIES)
        return ls_fail(LS_ERR_INPUT, "more than the limit of %d species", LS_MAX_DFT_SPECIES);

    size_t *size = &species->sizes[species->count];
    if (!ls_take_count(rest, LS_MAX_ATOMS - species->atom_count, size))
        return ls_fail(LS_ERR_INPUT, "a species has '%s' atoms, expected a count, and %d in all at most",
                       ls_show(written).text, LS_MAX_ATOMS);

    species->count++;
    species->atom_count += *size;
    return LS_OK;
}

ls_status ls_vasp_add_step(ls_steps *steps, const ls_vasp_species *species) {
    ls_record *record = &steps->frame.record;
    uint8_t *numbers = steps->frame.atomic_numbers;
    for (size_t k = 0; k < species->count; numbers += species->sizes[k++]) {
        if (!species->numbers[k]) return ls_fail(LS_ERR_INPUT, "species %zu names no element", k + 1);
        memset(numbers, species->numbers[k], species->sizes[k]);
    }
    if (!(ls_record_volume(record) > 0)) return ls_fail(LS_ERR_INPUT, "the step has no cell");

    record->atom_count = (uint32_t)species->atom_count;
    for (int k = 0; k < 9; k++)
        record->stress[k / 3][k % 3] *= -1;
    return ls_steps_add(steps, (bool[]){true, true, true});
}
