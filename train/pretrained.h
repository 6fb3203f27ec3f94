#pragma once

#include <stoker/train/layers.h>

#include <filesystem>
#include <functional>

namespace stoker {

/// The local file that `location` stands for: itself, or for "hf:OWNER/MODEL[/FILE][@REVISION]" a
/// copy from the Hugging Face hub in the user's cache, of whose download `notify` is told.
std::filesystem::path find_weights(const std::string& location,
                                   const std::function<void(const std::string&)>& notify = {});

/// "resnet18" or "resnet50" if the weights have their names, and else nothing.
std::string model_of_weights(const Record& weights);

/// As `load_state`, but the model keeps its own head if that has another shape, or with `new_head`.
/// Filters for three channels are summed for a model of one. Gives whether the head was loaded.
bool load_pretrained(Sequential& model, const Record& weights, bool new_head = false);

}  // namespace stoker
