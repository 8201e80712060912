#include "data/guess.h"

#include <ctype.h>
#include <stdio.h>

/* The name in small letters, with a space around each word: " ref energy ". */
typedef struct {
    char text[80];
} spaced;

static spaced words_of(ls_span name) {
    spaced words = {" "};
    size_t length = 1;
    for (const char *at = name.at; at < name.end && length + 2 < sizeof words.text; at++) {
        const unsigned char c = (unsigned char)*at;
        words.text[length++] = (char)(c < 0x80 && isalpha(c) ? c | 0x20 : ' ');
    }
    words.text[length] = ' ';
    return words;
}

/* Whether the name holds any of the pieces, each of which ends in a bar. A piece with spaces around it
 * matches only a whole word. */
static bool has_piece(ls_span name, const char *pieces) {
    const spaced words = words_of(name);
    for (ls_span rest = ls_span_of(pieces); rest.at < rest.end;) {
        const ls_span piece = ls_span_take_until(&rest, '|');
        if (memmem(words.text, strlen(words.text), piece.at, ls_span_length(piece))) return true;
    }
    return false;
}

static const char OF_A_MODEL[] = "predict| pred |previous|lockstep|mace|nequip|allegro|chgnet|sevennet| nep |"
                                 " gap | ace | ml |mlip|model|committee|";
static const char ABOUT_A_LABEL[] = "weight|sigma|unit| std|error| err | var |variance|uncertain| max| min |"
                                    " mean | rms| norm |toleran|thresh|conv|diff|resid|constraint|";
static const char OTHER_ENERGIES[] = "kinetic| kin |fermi|per atom|peratom|cutoff| cut |hull|homo|lumo|"
                                     "zero point| zpe |band|drift|barrier|";

bool ls_name_suggests(ls_key_kind key, ls_span name) {
    static const char *const stems[LS_LABEL_KEY_COUNT] = {"energy| e | epot | etot | pe |poteng|toten|",
                                                          "force| f | frc |", "stress|", "virial|"};
    return has_piece(name, stems[key]) && !has_piece(name, OF_A_MODEL) && !has_piece(name, ABOUT_A_LABEL) &&
           !has_piece(name, OTHER_ENERGIES);
}

bool ls_names_other_vectors(ls_span name) {
    return has_piece(name,
                     "pos|coord|moment| vel| v |speed|mag|spin|dipol|displ|field|color|colour|mask|image|"
                     "shift|polar|mode|previous|");
}

void ls_list_name(ls_name_list *list, ls_span name) {
    const ls_shown shown = ls_show(name);
    for (ls_span rest = ls_span_of(list->text); rest.at < rest.end;)
        if (ls_span_is(ls_span_trim(ls_span_take_until(&rest, ',')), shown.text)) return;

    const size_t length = strlen(list->text);
    const bool fits = length + strlen(shown.text) + sizeof ", , ..." <= sizeof list->text;
    if (!fits && strstr(list->text, ", ...")) return;
    snprintf(list->text + length, sizeof list->text - length, "%s%s", length ? ", " : "",
             fits ? shown.text : "...");
}
