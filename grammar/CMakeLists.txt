find_package(BISON 3.8 REQUIRED)
find_package(FLEX 2.6 REQUIRED)

bison_target(parser parser.y "${CMAKE_CURRENT_BINARY_DIR}/parser.c"
    DEFINES_FILE "${CMAKE_CURRENT_BINARY_DIR}/parser.h"
    COMPILE_FLAGS "-Wall -Wcounterexamples -Werror")
flex_target(scanner scanner.l "${CMAKE_CURRENT_BINARY_DIR}/scanner.c"
    DEFINES_FILE "${CMAKE_CURRENT_BINARY_DIR}/scanner.h")
add_flex_bison_dependency(scanner parser)

aiec_layer(grammar USES aiec_support)
target_sources(aiec_grammar PRIVATE ${BISON_parser_OUTPUTS} ${FLEX_scanner_OUTPUTS})
target_include_directories(aiec_grammar SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
# Bison counts errors in a variable that nothing reads.
set_source_files_properties(${BISON_parser_OUTPUT_SOURCE} PROPERTIES
    COMPILE_OPTIONS -Wno-unused-but-set-variable)
