cmake_minimum_required(VERSION 3.18)
project(linefit LANGUAGES CXX CUDA)

add_executable(linefit linefit.cu)
set_target_properties(linefit PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Shared)
install(TARGETS linefit)
