# Read by llama.cpp's CMake project while pip builds llama-cpp-python. That package switches on
# llama.cpp's command-line helpers, which are half of the compile time and which nothing here loads.
set(LLAMA_BUILD_COMMON OFF)
