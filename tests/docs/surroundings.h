/* What the manual's fragments of C take for granted. They are compiled after this, and not linked. */
#include <stdio.h>

#include <lockstep/lockstep.h>
#include <lockstep/potential.h>

extern ls_world *world;
extern ls_engine *engine;
extern ls_trainer *trainer;
extern ls_trainer_model model;
extern ls_trainer_options options;
extern ls_network *network;
extern ls_network_options network_options;
extern ls_layer_options layer;
extern ls_batch_norm_options norm;
extern ls_checkpoint *checkpoint;
extern ls_checkpoint_folder *folder;

extern size_t id, width, batch, tensors;
extern int64_t step, steps;
extern float weight[], gradient[];
extern double loss, my_forces[];

void forward(void);
void backward(size_t tensor, void *tensor_gradient);
void sample_gradient(const float *weights, size_t sample, double scale, float *out);
void take_step(int64_t number);
ls_status train(ls_world *ranks);
