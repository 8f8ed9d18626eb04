cmake_minimum_required(VERSION 3.20)
project(aiec VERSION 0.1.0 LANGUAGES C
    DESCRIPTION "Compiler for dataflow graphs of array kernels")

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set(AIEC_IS_TOP_LEVEL ON)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
else()
    include(packaging/cmake/Subproject.cmake)
endif()
option(AIEC_WERROR "Treat compiler warnings as errors" OFF)
set(AIEC_SANITIZE "" CACHE STRING "Sanitizers for the compiler and the runtime, as in address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
# Assertions stay on: a compiler that stops is better than one that emits wrong code.
set(CMAKE_C_FLAGS_RELEASE "-O2")
add_compile_definitions(_GNU_SOURCE)
# The evaluator's floats must round after each operation, as the language says.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${AIEC_WERROR}>:-Werror>)
if(AIEC_SANITIZE)
    string(REPLACE ";" "," sanitizers "-fsanitize=${AIEC_SANITIZE}")
    add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    # Apps are linked by cc, which may be GCC, from objects that were merged beforehand.
    if(CMAKE_C_COMPILER_ID STREQUAL Clang)
        add_compile_options(-fno-sanitize=function -fno-sanitize-address-globals-dead-stripping)
    endif()
    add_link_options(${sanitizers})
    add_compile_definitions(AIEC_SANITIZERS="${sanitizers}")
endif()

# Where aiec looks for the runtime and the standard library, below the build folder or the prefix.
set(AIEC_HOME lib/aiec)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${AIEC_HOME}")

include(packaging/cmake/Layer.cmake)
include(packaging/cmake/aiecFunctions.cmake)

add_subdirectory(support)
add_subdirectory(grammar)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(runtime)
add_subdirectory(backend)
add_subdirectory(driver)

if(AIEC_IS_TOP_LEVEL)
    add_subdirectory(packaging)
    enable_testing()
    add_subdirectory(tests)
endif()
