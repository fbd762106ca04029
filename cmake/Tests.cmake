# Unit tests, fuzz targets, the simulator and the applications that the Kafka tests run.

leat_generate_protobuf(sources tests/support)
leat_add_archive(leat_samples SOURCES ${sources} LINK leat_internal PkgConfig::protobuf_c)
add_dependencies(leat_samples leat_tests_support_protobuf)

add_library(leat_testing INTERFACE)
target_compile_definitions(leat_testing INTERFACE LEAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(leat_testing INTERFACE leat_internal leat_samples PkgConfig::jansson)

leat_glob(folders tests/unit/*)
foreach(folder IN LISTS folders)
    cmake_path(GET folder FILENAME name)
    leat_glob(sources tests/unit/${name}/*.c)
    if(NOT sources)
        continue()
    endif()
    if(name STREQUAL "cli")
        set(subject leat_commands leat_whitebox)
    elseif(TARGET leat_${name})
        set(subject leat_${name})
    else()
        set(subject leat_whitebox)
    endif()
    add_executable(test-${name} ${sources})
    target_link_libraries(test-${name} PRIVATE leat_program leat_testing ${subject}
                          PkgConfig::criterion)
    add_test(NAME ${name} COMMAND test-${name})
    # A leak is found as a test's process exits, after Criterion has counted the test as passed.
    set_tests_properties(${name} PROPERTIES
        TIMEOUT 900 FAIL_REGULAR_EXPRESSION "(ERROR|WARNING): [A-Za-z]+Sanitizer")
endforeach()

leat_glob(sources tests/apps/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    leat_add_program(${name} harnesses SOURCES ${source} LINK leat_testing leat_whitebox)
endforeach()

target_link_libraries(customer360_faulty PRIVATE leat_customer360)

leat_glob(sources tests/sim/*.c)
if(sources)
    leat_add_program(leat-sim harnesses SOURCES ${sources} LINK leat_testing leat_whitebox)
endif()

leat_glob(sources tests/fuzz/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    if(LEAT_FUZZ)
        add_executable(fuzz-${name} ${source})
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    else()
        # Compiled though not linked, so that every build and the linter see it.
        add_library(fuzz-${name} OBJECT ${source})
    endif()
    if(name MATCHES "^csv")
        target_link_libraries(fuzz-${name} PRIVATE leat_customer360)
    endif()
    target_link_libraries(fuzz-${name} PRIVATE leat_testing leat_whitebox)
endforeach()
