#pragma once

#include <stoker/tensor/fusion/rewriter.h>

/// Each rule looks at one instruction and its neighbours, and says whether it changed anything.
namespace stoker::detail {

/// Drops an instruction whose outputs nothing reads.
bool drop_unused(Rewriter& program, int i);
/// A value that is copied whole is made where the copy would go.
bool forward_copy(Rewriter& program, int i);

/// relu, max pool => max pool, relu; and their gradients likewise. The relu gets fewer elements.
bool pool_before_relu(Rewriter& program, int i);
/// batch norm, max pool => max pool, batch norm, since the norm keeps or reverses each channel's
/// order. Neither the norm's full-size result nor its gradient is ever stored.
bool pool_before_norm(Rewriter& program, int i);

/// matrix product, add a row => one product with a bias.
bool absorb_bias(Rewriter& program, int i);
/// A relu joins the matrix product or the batch norm before it.
bool absorb_relu(Rewriter& program, int i);

/// An element-wise chain joins the one that reads it.
bool merge_maps(Rewriter& program, int i);

}  // namespace stoker::detail
