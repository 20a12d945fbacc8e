// timm's ResNet-18 and ResNet-34, from "Deep Residual Learning for Image Recognition" (He and others, 2015).
#ifndef EXAMPLES_RESNET_H
#define EXAMPLES_RESNET_H

#include "checkpoint.h"

// Images [N, 3, H, W] give logits [N, classes]. It loads each weight as it goes, so trace it: the graph then keeps what
// it needs of them.
gpuc_tensor *resnet(checkpoint *files, gpuc_tensor *images);

#endif
