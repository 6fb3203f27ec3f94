#include "interpreter.h"

#include <nanobind/stl/string.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>
#include <utility>

namespace stoker::python {
namespace {

constexpr std::chrono::seconds patience(1);

std::atomic<bool> exiting = false;
pthread_t main_thread;
std::atomic<int> visits = 0;  // `Gil`s that have the lock, or wait for it.
thread_local int own_visits = 0;
thread_local const std::function<void()>* while_waiting = nullptr;

template <class Kind>
struct RaisedAs : Kind, Raised {
  RaisedAs(const std::string& text, const Raised& raised) : Kind(text), Raised(raised) {}
};

/// References that were dropped without the lock.
struct Orphan {
  PyObject* object;
  Orphan* next;
};
std::atomic<Orphan*> orphans = nullptr;

/// PyGILState_Check is always true once there has been a subinterpreter.
bool has_gil() {
  const PyThreadState* current = _PyThreadState_UncheckedGet();
  return current != nullptr && current == PyGILState_GetThisThreadState();
}

/// A finalising Python ends any other thread that wants the lock, by unwinding its stack, which
/// would abort the process in Stoker's frames. So that thread sleeps here until the process is
/// gone.
template <class Call>
[[gnu::noinline]] void sleeping_if_ended(const Call& call) {
  struct Stay {
    bool has_returned = false;
    ~Stay() {
      while (!has_returned) pause();
    }
  } stay;
  call();
  stay.has_returned = true;
}

void drop(PyObject* object) {
  if (exiting) return;
  if (has_gil()) return sleeping_if_ended([&] { Py_DECREF(object); });
  auto* orphan = new Orphan{object, orphans.load()};
  while (!orphans.compare_exchange_weak(orphan->next, orphan)) {
  }
}

void drop_orphans() {
  for (Orphan* next = orphans != nullptr ? orphans.exchange(nullptr) : nullptr; next != nullptr;) {
    const std::unique_ptr<Orphan> orphan(std::exchange(next, next->next));
    sleeping_if_ended([&] { Py_DECREF(orphan->object); });
  }
}

/// Gives whether the thread may go on to take the lock.
bool begin_visit() {
  ++visits;
  ++own_visits;
  return !exiting || pthread_equal(pthread_self(), main_thread) != 0;
}

void end_visit() {
  --own_visits;
  --visits;
}

/// A worker keeps one thread state for its life, and so its `threading.local` values.
struct OwnThreadState {
  OwnThreadState() {
    sleeping_if_ended([] { PyGILState_Ensure(); });
    PyEval_SaveThread();
  }
  ~OwnThreadState() {
    if (begin_visit()) {
      sleeping_if_ended([] {
        PyEval_RestoreThread(PyGILState_GetThisThreadState());
        PyGILState_Release(PyGILState_UNLOCKED);
      });
    }
    end_visit();
  }
};

/// Workers get a moment to leave Python. One that has not is in the user's own code.
void before_exit() {
  exiting = true;
  const WithoutGil unlocked;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (visits > own_visits && std::chrono::steady_clock::now() < deadline) usleep(200);
}

void heed_signals() {
  if (while_waiting != nullptr) with_python(*while_waiting);
  if (pthread_equal(pthread_self(), main_thread) == 0) return;
  with_python([] {
    if (PyErr_CheckSignals() != 0) throw_raised(nb::python_error(), nb::none(), true);
  });
}

}  // namespace

void watch_interpreter() {
  main_thread =
      nb::cast<pthread_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(before_exit));
  pthread_atfork(nullptr, nullptr, [] {
    main_thread = pthread_self();
    visits = own_visits;
  });
  set_interrupt_check(heed_signals);
}

Gil::Gil() : was_held_(has_gil()) {
  if (!begin_visit()) {
    end_visit();
    throw Interruption("Python is exiting, so workers cannot call it any more");
  }
  if (was_held_) return;
  if (PyGILState_GetThisThreadState() == nullptr) thread_local const OwnThreadState state;
  sleeping_if_ended([] { PyEval_RestoreThread(PyGILState_GetThisThreadState()); });
  drop_orphans();
}

Gil::~Gil() {
  if (!was_held_) PyEval_SaveThread();
  end_visit();
}

WithoutGil::WithoutGil() : state_(has_gil() ? PyEval_SaveThread() : nullptr) {}

WithoutGil::~WithoutGil() {
  if (state_ == nullptr) return;
  sleeping_if_ended([this] { PyEval_RestoreThread(state_); });
  drop_orphans();
}

Object::Object(nb::object object) : pointer_(object.release().ptr(), drop) {}

nb::object call_python(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  sleeping_if_ended([&] { result = PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void throw_raised(const nb::python_error& error, nb::handle function, bool interrupts) {
  const nb::object parked = call_python(nb::module_::import_("stoker._errors").attr("Parked"),
                                        nb::make_tuple(error.value(), function));
  const auto text = nb::cast<std::string>(parked.attr("text"));
  if (interrupts || !error.matches(PyExc_Exception))
    throw RaisedAs<Interruption>(text, {Object(parked)});
  throw RaisedAs<Error>(text, {Object(parked)});
}

nb::object Callback::call(const nb::tuple& arguments) const {
  const nb::object function = reference_.get()();
  if (function.is_none()) throw Interruption("the loader is gone");
  try {
    return call_python(function, arguments);
  } catch (const nb::python_error& error) {
    throw_raised(error, function);
  }
}

WhileWaiting::WhileWaiting(std::function<void()> action)
    : action_(std::move(action)), outer_(std::exchange(while_waiting, &action_)) {}

WhileWaiting::~WhileWaiting() { while_waiting = outer_; }

void retire(std::shared_ptr<void> owner) {
  std::packaged_task<void()> destroy([held = std::move(owner)]() mutable { held.reset(); });
  const auto done = destroy.get_future();
  const WithoutGil unlocked;
  std::thread(std::move(destroy)).detach();
  if (!exiting) done.wait_for(patience);
}

}  // namespace stoker::python
