#pragma once

// All of Stoker.
#include <stoker/loader.h>
#include <stoker/train/generate.h>
#include <stoker/train/learner.h>
#include <stoker/train/models.h>
#include <stoker/train/pretrained.h>
#include <stoker/train/views/dashboard.h>
#include <stoker/train/views/html_report.h>
#include <stoker/train/views/metrics_log.h>
