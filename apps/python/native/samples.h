#pragma once

#include "bindings.h"

#include <nanobind/ndarray.h>

namespace stoker::python {

using HostArray = nb::ndarray<nb::ro, nb::device::cpu>;
template <class T>
using List = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::vector<T> values_of(const List<T>& list) {
  return {list.data(), list.data() + list.size()};
}

/// A view of the array's memory, which keeps it alive.
Tensor share(nb::handle array);
nb::object to_numpy(const Tensor& tensor);

/// A str, in which any byte that is not UTF-8 is escaped as in file names; or bytes.
nb::object to_string_object(std::string_view value, Content content);

/// Fields by name: NumPy arrays, NumPy scalars, str or bytes.
nb::dict to_dict(const Record& record);

inline nb::object as_python(const Object& item) { return item.get(); }
inline nb::object as_python(const Record& item) { return to_dict(item); }

/// A Python function of one sample, for any thread to call.
inline auto mapping_for(nb::handle function) {
  return [call = Callback(function)](const Object& item) {
    return with_python([&] { return Object(call(item.get())); });
  };
}

inline auto predicate_for(nb::handle function) {
  return [call = Callback(function)](const auto& item) {
    return with_python([&] { return nb::cast<bool>(call(as_python(item))); });
  };
}

/// A sample from a dict of numbers, arrays, files' bytes and their paths. It copies them under the
/// interpreter's lock, but for the files, which it reads without.
class Fetched {
 public:
  explicit Fetched(const nb::dict& fields);
  Record read_files() &&;

  /// The first path of the sample that this thread read last, or nothing.
  static const std::string& last_path();

 private:
  Record record_;
  std::vector<std::pair<std::string, std::string>> paths_;
};

/// The record for a dict that `fields()` gives under the lock.
template <class Fields>
Record record_from(const Fields& fields) {
  return with_python([&] { return Fetched(nb::borrow<nb::dict>(fields())); }).read_files();
}

}  // namespace stoker::python
