/* All of NequIP before its readout: the embedding of types, the radial networks and the layers. SevenNet has
 * the same, in another form. */
#ifndef LS_POTENTIAL_NEQUIP_LAYERS_H
#define LS_POTENTIAL_NEQUIP_LAYERS_H

#include "potential/networks/nequip/layout.h"
#include "potential/program/routines.h"

typedef enum {
    LS_CONNECT_BY_EMBEDDING, /* from the second layer on; the others are in every layer */
    LS_CONNECT_BY_TYPE,
    LS_CONNECT_PLAINLY,
} ls_self_connection_kind;

/* A zeroed one is NequIP's. */
typedef struct {
    bool is_e3nn; /* the embedding and the radial networks are scaled as e3nn's own modules are */
    ls_self_connection_kind self_connection;
    size_t linear_1_modes, linear_2_modes; /* as ls_irrep_map has them */
    double xplor_start;                    /* a length, or 0 for the polynomial envelope */
    bool has_solid_harmonics;              /* they are those of the edge's vector, not of its direction */
} ls_layer_form;

typedef struct ls_layers ls_layers;

/* Declares their weights, and starts `routines`, whose `shapes` are an ls_layer_layout for each layer. */
ls_status ls_layers_declare(ls_weights *weights, const ls_model_spec *spec, ls_layer_form form,
                            ls_routines *routines, ls_layers **out);

/* What the last layer puts out. */
const ls_features *ls_layers_output(const ls_layers *layers);

/* Adds their operations, and returns that. */
ls_slice ls_net_layers(ls_net *net, const ls_layers *layers);

#endif
