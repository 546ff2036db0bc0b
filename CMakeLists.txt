cmake_minimum_required(VERSION 3.20)
project(senone LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "senone's kernels use vector extensions: build with GCC or Clang")
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# One source, compiled once per instruction set.
add_library(loops STATIC csrc/dispatch.cpp)
function(add_instruction_set name lanes)
  add_library(loops_${name} OBJECT csrc/loops.cpp)
  target_compile_definitions(loops_${name} PRIVATE SENONE_ISA=${name} SENONE_LANES=${lanes})
  target_compile_options(loops_${name} PRIVATE -Wall -Wno-psabi -ffp-contract=fast ${ARGN})
  target_sources(loops PRIVATE $<TARGET_OBJECTS:loops_${name}>)
endfunction()
add_instruction_set(baseline 4)
# The AVX-512 source without AVX-512 instructions, so that any machine can test it.
add_instruction_set(portable16 16)
# Ask the compiler, since it may be building for another processor than this one.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" targets_x86)
if(targets_x86)
  add_instruction_set(avx2 8 -mavx2 -mfma)
  add_instruction_set(avx512 16 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
  target_compile_definitions(loops PRIVATE SENONE_X86)
endif()

set(kernels ${CMAKE_SOURCE_DIR}/src/senone/_kernels)
file(GLOB sources CONFIGURE_DEPENDS ${kernels}/*.pyx)
file(GLOB declarations CONFIGURE_DEPENDS ${kernels}/*.pxd)
set(cython Python::Interpreter -m cython --cplus -3)

function(add_kernel name)
  add_custom_command(OUTPUT ${name}.cpp COMMAND ${cython} ${ARGN}
                     DEPENDS ${depends} VERBATIM)
  Python_add_library(${name} MODULE WITH_SOABI ${name}.cpp)
  target_include_directories(${name} PRIVATE csrc)
  install(TARGETS ${name} DESTINATION senone/_kernels)
endfunction()

# Cython's memoryview support, compiled once for all the modules.
add_kernel(_cython --generate-shared=_cython.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  set(depends ${source} ${declarations})
  add_kernel(${name} ${source} -o ${name}.cpp --shared=senone._kernels._cython
             -I ${CMAKE_SOURCE_DIR}/src
             -X boundscheck=False,wraparound=False,cdivision=True,initializedcheck=False
             -X auto_pickle=False)
endforeach()
target_link_libraries(isa PRIVATE loops)
