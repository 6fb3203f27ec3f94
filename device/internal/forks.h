#pragma once

namespace stoker {

/// It is one more in a forked child than in its parent, from the first call on.
int fork_count();

}  // namespace stoker
