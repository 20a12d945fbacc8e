// Turns a photograph into a network's input, with the kernels of photo.gpuc.
#ifndef EXAMPLES_PHOTO_H
#define EXAMPLES_PHOTO_H

#include "checkpoint.h"

typedef struct photo_recipe {
    int side;                    // of the square that the network sees
    double crop;                 // how much of the photograph's shorter side that square takes
    float mean[3], deviation[3]; // of red, green and blue, from 0 to 1
} photo_recipe;

photo_recipe read_photo_recipe(const checkpoint *files);

// A photograph [H, W, C] gives [1, 3, side, side].
gpuc_tensor *prepare_photo(const photo_recipe *recipe, gpuc_tensor *photo);

#endif
