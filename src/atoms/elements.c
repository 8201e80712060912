#include "atoms/elements.h"

static const char symbols[LS_ELEMENT_COUNT][3] = {
    "X",  "H",  "He", "Li", "Be", "B",  "C",  "N",  "O",  "F",  "Ne", "Na", "Mg", "Al", "Si", "P",  "S",
    "Cl", "Ar", "K",  "Ca", "Sc", "Ti", "V",  "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zn", "Ga", "Ge", "As",
    "Se", "Br", "Kr", "Rb", "Sr", "Y",  "Zr", "Nb", "Mo", "Tc", "Ru", "Rh", "Pd", "Ag", "Cd", "In", "Sn",
    "Sb", "Te", "I",  "Xe", "Cs", "Ba", "La", "Ce", "Pr", "Nd", "Pm", "Sm", "Eu", "Gd", "Tb", "Dy", "Ho",
    "Er", "Tm", "Yb", "Lu", "Hf", "Ta", "W",  "Re", "Os", "Ir", "Pt", "Au", "Hg", "Tl", "Pb", "Bi", "Po",
    "At", "Rn", "Fr", "Ra", "Ac", "Th", "Pa", "U",  "Np", "Pu", "Am", "Cm", "Bk", "Cf", "Es", "Fm", "Md",
    "No", "Lr", "Rf", "Db", "Sg", "Bh", "Hs", "Mt", "Ds", "Rg", "Cn", "Nh", "Fl", "Mc", "Lv", "Ts", "Og",
};

const char *ls_element_symbol(int atomic_number) {
    return atomic_number >= 0 && atomic_number < LS_ELEMENT_COUNT ? symbols[atomic_number] : "?";
}

int ls_element_number(const char *symbol, size_t length) {
    if (length != 1 && (length != 2 || symbol[1] == '\0')) return -1;
    const int second = length == 2 ? symbol[1] : 0;
    for (int number = 0; number < LS_ELEMENT_COUNT; number++)
        if (symbols[number][0] == symbol[0] && symbols[number][1] == second) return number;
    return -1;
}
