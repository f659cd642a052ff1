# Read by llama.cpp's CMake project while pip builds llama-cpp-python. That package switches on
# llama.cpp's command-line helpers, which are half of the compile time and which nothing here loads.
set(LLAMA_BUILD_COMMON OFF)

# GCC 12 takes the stores that fill AMX's tile configuration for dead, and drops them. The first tile
# instruction is then illegal. It takes both flags to keep them, and only this one file needs them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Deferred, since the folder that compiles the file has not been read yet.
    cmake_language(DEFER CALL set_source_files_properties
        ggml/src/ggml-cpu/amx/mmq.cpp
        DIRECTORY ggml/src
        PROPERTIES COMPILE_OPTIONS "-fno-tree-dse;-fno-dse")
endif()
