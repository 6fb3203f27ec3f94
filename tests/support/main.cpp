#define DOCTEST_CONFIG_IMPLEMENT
#include "support/support.h"

#include <iostream>

/// Tests run on the device that STOKER_TEST_DEVICE names. If it is unavailable, they are skipped.
int main(int count, char** arguments) {
  constexpr int skipped = 77;
  try {
    stoker::test::device();
  } catch (const stoker::Error& error) {
    std::cout << "skipped: " << error.what() << '\n';
    return skipped;
  }
  return doctest::Context(count, arguments).run();
}
