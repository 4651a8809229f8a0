# A toolchain file for building the static program for arm64 on Debian. qemu runs it to write the completions.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)
set(STATIC_ONLY ON CACHE BOOL "")
