# What ./run installs, and how. It is sourced with `root` set to the checkout.

# The names are Debian's.
build_packages=(g++ cmake ninja-build libarchive-dev libconcurrentqueue-dev
  libcurl4-openssl-dev libcxxopts-dev libdnnl-dev libeigen3-dev libssl-dev libtbb-dev
  ca-certificates libxxhash-dev nlohmann-json3-dev zlib1g-dev pkgconf libdeflate-dev libexif-dev
  libdlpack-dev libgif-dev libjpeg-dev libspng-dev libstb-dev libtiff-dev libwebp-dev libisal-dev
  libprotozero-dev libpugixml-dev libsqlite3-dev libtomlplusplus-dev libzstd-dev)
helpful_packages=(ccache dataset-fashion-mnist python3-pip)  # The work goes on without these.
# For the remote device, and for training across processes. The work goes on without these too.
boost=libboost-dev
! grep -qs '^12' /etc/debian_version || boost=libboost1.81-dev
module_packages=($boost libopenmpi-dev openmpi-bin)
test_packages=("${module_packages[@]}" iproute2 doctest-dev libcpp-httplib-dev python3-venv python3-dev git clang-format-22 clang-tidy-22
  libomp-22-dev nginx-light openssl)
full_test_packages=(dpkg-dev file qemu-user clang-22 libclang-rt-22-dev)

with_python=(-DSTOKER_BUILD_PYTHON=ON -DPython_EXECUTABLE="$root/.venv/bin/python")

install_packages() {
  if ! command -v apt-get >/dev/null; then
    [[ -f $root/build/build.ninja ]] ||
      echo "There is no apt-get here, so install these yourself (the names are Debian's): $*"
    return
  fi
  local missing=() package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0

  local as_root=()
  [[ $(id -u) == 0 ]] || as_root=(sudo)
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0)
  echo "Installing with ${as_root:+sudo }apt-get: ${missing[*]}"
  # One unreachable source fails the update, but need not fail the install.
  if command -v "${apt[0]}" >/dev/null && { "${apt[@]}" update || true; } &&
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null; then
    touch -c "$root/build/CMakeCache.txt"  # So that the next build finds them.
    return
  fi
  echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
  for package in "${missing[@]}"; do
    [[ " ${helpful_packages[*]} ${module_packages[*]} " == *" $package "* ]] || exit 1
  done
}

# Where the system has no Arrow, Apache's own build of it from the pyarrow wheel. The work goes on
# without it, but for tables.
supply_arrow() {
  local version=26.0.1 folder=$root/build/arrow
  if [[ -d $folder/pyarrow-$version.dist-info ]] || [[ $(pkg-config --modversion parquet 2>/dev/null) == "${version%%.*}".* ]]; then
    return
  fi
  echo "Installing Apache Arrow $version into build/arrow with pip"
  rm -rf "$folder"
  if ! python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --no-deps --no-compile --only-binary :all: --target "$folder" "pyarrow==$version"; then
    echo "Without it, CSV, JSON Lines, Parquet and Arrow files cannot be read." >&2
  elif [[ -f $root/build/CMakeCache.txt ]]; then
    touch "$root/build/CMakeCache.txt"  # So that the next build finds it.
  fi
}

# configure FOLDER [CMAKE_FLAG...]: does nothing if the folder is there and there are no flags.
configure() {
  local folder=$root/$1
  shift
  supply_arrow
  if [[ ! -f $folder/build.ninja ]]; then
    set -- --fresh -G Ninja -DSTOKER_BUILD_TESTS=OFF "$@"
    if command -v ccache >/dev/null; then
      set -- "$@" -DCMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache
    fi
  fi
  [[ -z ${CI:-} ]] || set -- "$@" -DSTOKER_WERROR=ON
  [[ $# == 0 ]] || cmake -S "$root" -B "$folder" --log-level=WARNING -Wno-unused-cli "$@" >/dev/null
}

# build_sanitized NAME SANITIZERS [TARGET]
build_sanitized() {
  configure "build/$1" -DSTOKER_SANITIZE="$2" -DSTOKER_BUILD_TESTS=ON -DSTOKER_CUDA=AUTO \
    -DCMAKE_UNITY_BUILD=ON
  cmake --build "$root/build/$1" --target "${3:-all}"
}

prepare_sanitizers() {
  export UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
}

install_python_tools() {
  local wanted=$root/tests/requirements.txt installed=$root/.venv/requirements.txt
  cmp -s "$wanted" "$installed" && return
  echo "Installing into .venv with pip:" $(<"$wanted")
  python3 -m venv --clear "$root/.venv"  # Or a package that left the list would go unnoticed.
  "$root/.venv/bin/pip" install --quiet --disable-pip-version-check -r "$wanted"
  cp "$wanted" "$installed"
}

# PyTorch, torchvision and oneDNN 3 from conda-forge, and beside them the other frameworks and the
# wheel. Without micromamba, the tests that need them are skipped.
install_peers() {
  command -v micromamba >/dev/null || return 0
  install_from_conda pytorch python=3.11 'pytorch=2.13=cpu_mkl*' 'torchvision=0.28=cpu*' numpy safetensors pip
  "$root/build/peers/pytorch/bin/pip" install --quiet --disable-pip-version-check --root-user-action=ignore \
    -r "$root/tests/frameworks.txt" "$root" --config-settings build-dir=build/wheel
  install_from_conda onednn 'onednn=3.*=omp*'
}

install_from_conda() {
  command -v micromamba >/dev/null || return 0
  local prefix=$root/build/peers/$1
  shift
  [[ ! -f $prefix/installed || $(<"$prefix/installed") != "$*" ]] || return 0
  echo "Installing into ${prefix#"$root"/} with micromamba: $*"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
  echo "$*" >"$prefix/installed"
}
