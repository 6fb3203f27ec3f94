#pragma once

#include <stoker/device/interrupt.h>

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

/// How Stoker's threads get on with the interpreter: its lock, its objects, its exceptions and its
/// end.
namespace stoker::python {

namespace nb = nanobind;

/// Registers what must happen at exit and after a fork, and has Stoker's waits heed signals.
void watch_interpreter();

/// Holds the interpreter's lock, on any thread, which may have it already. Once Python is exiting,
/// it throws on all but the main thread.
class Gil {
 public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil();

 private:
  bool was_held_;
};

/// Lets go of that lock, if this thread has it.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

using Unlocked = nb::call_guard<WithoutGil>;

template <class Action>
auto without_gil(const Action& action) {
  const WithoutGil unlocked;
  return action();
}

/// A reference that any thread may copy and drop. That never waits for the lock: whoever takes it
/// next lets go of the object.
class Object {
 public:
  Object() = default;
  explicit Object(nb::object object);

  nb::object get() const { return nb::borrow(pointer_.get()); }

 private:
  std::shared_ptr<PyObject> pointer_;
};

/// A Python exception on its way through Stoker, with its traceback.
struct Raised {
  nb::object exception() const { return parked.get()(); }

  Object parked;  // A `Parked` of _errors.py.
};

/// Calls code of the user's or of a framework's, under the lock. It may outlast the interpreter.
nb::object call_python(nb::handle function, const nb::tuple& arguments);

/// Throws it as an `Error`, or as an `Interruption` if it is one such as Ctrl-C's. Both are
/// `Raised`.
[[noreturn]] void throw_raised(const nb::python_error& error, nb::handle function = nb::none(),
                               bool interrupts = false);

/// Gives `action()`, which runs under the lock.
template <class Action>
auto with_python(const Action& action) {
  const Gil gil;
  try {
    return action();
  } catch (const nb::python_error& error) {
    throw_raised(error);
  }
}

/// A Python function, held weakly: the Python side keeps it, where the collector can see a cycle.
class Callback {
 public:
  explicit Callback(nb::handle function) : reference_(nb::weakref(function)) {}

  /// Under the lock.
  template <class... Arguments>
  nb::object operator()(Arguments&&... arguments) const {
    return call(nb::make_tuple(std::forward<Arguments>(arguments)...));
  }

 private:
  nb::object call(const nb::tuple& arguments) const;

  Object reference_;
};

/// While it lives, `action` runs under the lock each time that this thread checks for interrupts.
class WhileWaiting {
 public:
  explicit WhileWaiting(std::function<void()> action);
  WhileWaiting(const WhileWaiting&) = delete;
  WhileWaiting& operator=(const WhileWaiting&) = delete;
  ~WhileWaiting();

 private:
  std::function<void()> action_;
  const std::function<void()>* outer_;
};

/// Destroys `owner`, which joins threads that may need the lock. It gives up waiting after a
/// second, since one of them may be stuck in Python, or be this very thread.
void retire(std::shared_ptr<void> owner);

}  // namespace stoker::python
