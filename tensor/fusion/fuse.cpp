#include <stoker/tensor/fusion/rules.h>

#include <initializer_list>

namespace stoker::detail {

void fuse(Program& program) {
  Rewriter rewriter(program);
  const auto apply = [&](std::initializer_list<bool (*)(Rewriter&, int)> rules) {
    for (bool changed = true; changed;) {
      changed = false;
      for (const auto rule : rules) {
        for (int i = 0; i < rewriter.size(); ++i) {
          while (!rewriter.is_removed(i) && rule(rewriter, i)) changed = true;
        }
      }
    }
  };
  // Each stage would hide the single steps that those before it look for.
  apply({drop_unused, forward_copy, pool_before_relu, pool_before_norm});
  apply({absorb_bias, absorb_relu});
  apply({merge_maps, drop_unused});
  rewriter.finish();
}

}  // namespace stoker::detail
