// Cooperative matrices: which shape a device offers, and whether its driver really gets them right.
#ifndef RUNTIME_VULKAN_MATRICES_H
#define RUNTIME_VULKAN_MATRICES_H

#include "runtime/vulkan/adapter.h"
#include "runtime/vulkan/block.h"

// Gives the adapter's target a shape, if its device has the feature and one that the compiler can use.
void vulkan_find_matrix_shape(const vulkan_instance *instance, vulkan_adapter *adapter);

// Multiplies known matrices, the first time that it is called. If the device gets them wrong, this fails and takes the
// shape out of the device's target, so that compiling again gives code without them.
gpuc_status vulkan_trust_matrices(vulkan_device *self);

#endif
