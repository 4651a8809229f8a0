# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that source this
build=${BUILD_DIR:-$root/build}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tika-sizer

say() { echo "${0##*/}: $*" >&2; }

# need_packages NAME...: installs those of the Debian or Ubuntu packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "not Debian or Ubuntu; assuming that the equivalents of these are installed: $*"
    return
  fi
  local name absent=() sudo=()
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || absent+=("$name")
  done
  ((${#absent[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  say "installing missing packages: ${absent[*]}"
  "${sudo[@]}" apt-get -qq update >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install -y --no-install-recommends "${absent[@]}" >/dev/null
}

# need_python: puts the pinned pytest, PyYAML and ruff on PATH.
need_python() {
  local venv=$cache/venv
  need_packages python3 python3-venv
  if ! cmp -s "$root/tests/requirements.txt" "$venv/requirements.txt"; then
    say "installing Python test tools into $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install -q -r "$root/tests/requirements.txt"
    cp "$root/tests/requirements.txt" "$venv/"
  fi
  PATH=$venv/bin:$PATH
}

# need_conda PROGRAM PACKAGE: puts PROGRAM on PATH from conda-forge, for tools that Debian lacks.
# Without micromamba it only says so, and the tests that need PROGRAM report it.
need_conda() {
  local prefix=$cache/conda/$2
  PATH=$PATH:$prefix/bin
  command -v "$1" >/dev/null && return
  if command -v micromamba >/dev/null; then
    say "installing $2 from conda-forge into $prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$2" >&2
  else
    say "$1 is missing: install it, or install micromamba so that this script can"
  fi
}

# need_prometheus: puts Debian's prometheus and promtool on PATH. To install the package would start a server.
need_prometheus() {
  local prefix=$cache/prometheus sudo=()
  PATH=$PATH:$prefix/usr/bin
  command -v prometheus >/dev/null && command -v promtool >/dev/null && return
  command -v apt-get >/dev/null || { say "prometheus or promtool is missing: install them" && return; }
  ((EUID == 0)) || sudo=(sudo)
  say "unpacking Prometheus into $prefix"
  "${sudo[@]}" apt-get -qq update >&2
  mkdir -p "$prefix"
  (
    cd "$prefix" || exit
    # Newer releases have promtool in a package of its own.
    for package in prometheus $(apt-cache pkgnames promtool); do
      apt-get -qq -o APT::Sandbox::User=root download "$package" && dpkg-deb --extract "$package"_*.deb . &&
        rm "$package"_*.deb || exit
    done
  )
}

# build_in DIR [CMAKE_OPTION...]: configures and builds, silently unless it fails.
build_in() {
  local dir=$1 log strict=OFF
  shift
  need_packages gcc libc6-dev make cmake pkg-config libjansson-dev libexpat1-dev libsystemd-dev \
    libcurl4-openssl-dev libmicrohttpd-dev
  [[ ${CI:-} == true ]] && strict=ON
  [[ -d $dir ]] || say "building in $dir"
  log=$(cmake -S "$root" -B "$dir" -DCMAKE_RULE_MESSAGES=OFF -DWARNINGS_AS_ERRORS=$strict "$@" 2>&1 &&
    cmake --build "$dir" --parallel "$(nproc)" 2>&1) || { echo "$log" >&2 && return 1; }
}
