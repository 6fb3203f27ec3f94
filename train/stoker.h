#pragma once

// All of Stoker.
#include <stoker/loader.h>
#include <stoker/train/learner.h>
#include <stoker/train/models.h>
