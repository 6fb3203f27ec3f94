#pragma once

// All that `stoker::loader` offers: devices, tensors, datasets and the loader, without the trainer.
#include <stoker/dataloader/convert.h>
#include <stoker/dataloader/dataloader.h>
#include <stoker/dataloader/multi_device.h>
#include <stoker/dataset/arrow.h>
#include <stoker/dataset/in_memory.h>
#include <stoker/dataset/open.h>
#include <stoker/dataset/safetensors.h>
#include <stoker/dataset/shared.h>
#include <stoker/dataset/split.h>
#include <stoker/dataset/survey.h>
#include <stoker/dataset/synthetic.h>
#include <stoker/device/gpus.h>
#include <stoker/device/resources.h>
#include <stoker/tensor/autograd.h>
#include <stoker/tensor/batch_norm.h>
#include <stoker/tensor/convolution.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/dlpack.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/indexing.h>
#include <stoker/tensor/matmul.h>
#include <stoker/tensor/precision.h>
#include <stoker/tensor/readback.h>
#include <stoker/tensor/recorded_step.h>
#include <stoker/tensor/reductions.h>
