// Stoker's loader on a user's own dataset.

#include <stoker/dataloader/dataloader.h>

#include "custom_workload.h"

int main(int count, char** arguments) try {
  const CustomWorkload workload(count, arguments);
  stoker::DataLoader loader(
      workload,
      {.batch_size = CustomWorkload::batch_size, .shuffle = true, .workers = workload.workers});
  workload.report(loader);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
