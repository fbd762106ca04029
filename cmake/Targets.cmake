# The functions that turn folders into targets. Sources are globbed, so a new file needs no edit
# here; docs/development.md lists the conventions.

set(LEAT_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${LEAT_GENERATED_DIR})

# What code inside the project compiles with. Generated headers count as system headers, which
# exempts them from warnings and lint.
add_library(leat_internal INTERFACE)
target_compile_definitions(leat_internal INTERFACE _GNU_SOURCE)
target_include_directories(leat_internal INTERFACE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_include_directories(leat_internal SYSTEM INTERFACE ${LEAT_GENERATED_DIR})

# What every program links first: its allocator, or what its sanitizer needs. The object is compiled
# in every build, so that the linter sees it.
add_library(leat_tsan OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/support/tsan.c)
target_link_libraries(leat_tsan PRIVATE leat_internal)
add_library(leat_program INTERFACE)
target_link_libraries(leat_program INTERFACE leat_allocator)
if(LEAT_SANITIZE MATCHES "thread")
    target_sources(leat_program INTERFACE $<TARGET_OBJECTS:leat_tsan>)
endif()

# leat_glob(OUT PATTERN...): the files that match, with patterns relative to the project's root.
function(leat_glob out)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set(${out} ${files} PARENT_SCOPE)
endfunction()

# leat_add_archive(NAME SOURCES ... LINK ...): a static library that is not installed. With no
# sources it only passes on what it links.
function(leat_add_archive name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
    if(arg_SOURCES)
        add_library(${name} STATIC ${arg_SOURCES})
        target_link_libraries(${name} PUBLIC ${arg_LINK})
    else()
        add_library(${name} INTERFACE)
        target_link_libraries(${name} INTERFACE ${arg_LINK})
    endif()
endfunction()

# Groups of targets: what users get, and the programs that the Kafka tests and the simulator add.
add_custom_target(products)
add_custom_target(harnesses)

# leat_add_program(NAME GROUP SOURCES ... LINK ...): a program in bin/, with the static library.
function(leat_add_program name group)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LINK")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE leat_program ${arg_LINK} leat_static)
    if(TARGET leat_whole)
        target_link_options(${name} PRIVATE LINKER:--gc-sections)
    endif()
    add_dependencies(${group} ${name})
endfunction()

# leat_generate_protobuf(OUT MODULE): the C files made from MODULE/*.proto.
function(leat_generate_protobuf out module)
    leat_glob(schemas ${module}/*.proto)
    set(sources "")
    foreach(schema IN LISTS schemas)
        cmake_path(GET schema STEM name)
        set(stem ${LEAT_GENERATED_DIR}/${module}/${name}.pb-c)
        add_custom_command(
            OUTPUT ${stem}.c ${stem}.h
            COMMAND ${LEAT_PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR}
                    --c_out=${LEAT_GENERATED_DIR} ${schema}
            DEPENDS ${schemas}
            COMMENT "Generating ${module}/${name}.pb-c.c"
            VERBATIM)
        set_source_files_properties(${stem}.c PROPERTIES COMPILE_OPTIONS -w)
        list(APPEND sources ${stem}.c)
    endforeach()
    string(MAKE_C_IDENTIFIER leat_${module}_protobuf target)
    add_custom_target(${target} DEPENDS ${sources})
    add_dependencies(leat_protobuf ${target})
    set(${out} ${sources} PARENT_SCOPE)
endfunction()
add_custom_target(leat_protobuf)

# leat_embed_assets(OUT MODULE): C files that hold the files of MODULE/assets. `app.js` becomes the
# leat_bytes `leat__asset_app_js`.
function(leat_embed_assets out module)
    leat_glob(assets ${module}/assets/*)
    set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
    set(sources "")
    foreach(asset IN LISTS assets)
        cmake_path(GET asset FILENAME name)
        string(MAKE_C_IDENTIFIER "asset_${name}" symbol)
        set(source ${LEAT_GENERATED_DIR}/${module}/${symbol}.c)
        add_custom_command(
            OUTPUT ${source}
            COMMAND ${CMAKE_COMMAND} -DINPUT=${asset} -DOUTPUT=${source} -DSYMBOL=leat__${symbol}
                    -P ${script}
            DEPENDS ${asset} ${script}
            COMMENT "Embedding ${module}/assets/${name}"
            VERBATIM)
        list(APPEND sources ${source})
    endforeach()
    set(${out} ${sources} PARENT_SCOPE)
endfunction()

# leat_add_module(NAME DEPENDENCY... [EXCLUDE REGEX]): the archive leat_NAME, on top of the module
# added before it. A module's unit tests link this, so they build whatever state the ones above
# are in.
function(leat_add_module module)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "")
    leat_glob(sources ${module}/*.c ${module}/*/*.c)
    if(arg_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
    endif()
    leat_generate_protobuf(generated ${module})
    leat_embed_assets(embedded ${module})
    leat_add_archive(leat_${module} SOURCES ${sources} ${generated} ${embedded}
                     LINK leat_internal ${LEAT_TOP_MODULE} ${arg_UNPARSED_ARGUMENTS})
    add_dependencies(leat_${module} leat_${module}_protobuf)
    if(sources OR generated)
        set(LEAT_OBJECTS ${LEAT_OBJECTS} $<TARGET_OBJECTS:leat_${module}> PARENT_SCOPE)
    endif()
    set(LEAT_TOP_MODULE leat_${module} PARENT_SCOPE)
    set(LEAT_MODULES ${LEAT_MODULES} ${module} PARENT_SCOPE)
    set(LEAT_DEPENDENCIES ${LEAT_DEPENDENCIES} ${arg_UNPARSED_ARGUMENTS} PARENT_SCOPE)
endfunction()

# leat_join_objects(VARIABLE): optimises the objects as a whole, and leaves one object of machine
# code in their place. Each program would otherwise repeat that work, and an installed libleat.a
# would suit only this compiler.
function(leat_join_objects variable)
    set(whole ${PROJECT_BINARY_DIR}/leat_whole.o)
    list(TRANSFORM LEAT_MODULES PREPEND leat_ OUTPUT_VARIABLE modules)
    add_custom_command(
        OUTPUT ${whole}
        COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -flto=auto -flinker-output=nolto-rel -fPIC
                -ffunction-sections -fdata-sections -o ${whole} ${${variable}}
        # The optimiser's own names, such as add.lto_priv.0, may also be those of a program's.
        COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=*.* ${whole}
        DEPENDS ${modules}
        COMMENT "Optimising the library as a whole"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(leat_whole DEPENDS ${whole})
    set(${variable} ${whole} PARENT_SCOPE)
endfunction()

# leat_add_libraries(): libleat.so (leat::leat) and libleat.a (leat::static), from every module.
function(leat_add_libraries)
    if(NOT LEAT_OBJECTS)
        set(LEAT_OBJECTS ${PROJECT_SOURCE_DIR}/cmake/pins.env) # CMake wants a source.
    endif()
    if(CMAKE_INTERPROCEDURAL_OPTIMIZATION AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
        leat_join_objects(LEAT_OBJECTS)
    endif()
    add_library(leat_shared SHARED ${LEAT_OBJECTS})
    add_library(leat_static STATIC ${LEAT_OBJECTS})
    foreach(library leat_shared leat_static)
        if(TARGET leat_whole)
            add_dependencies(${library} leat_whole)
        endif()
        set_target_properties(${library} PROPERTIES OUTPUT_NAME leat LINKER_LANGUAGE C)
        target_link_libraries(${library} PRIVATE ${LEAT_DEPENDENCIES})
        target_link_options(${library} INTERFACE ${LEAT_DEPENDENCY_LINK_OPTIONS})
        target_include_directories(${library} INTERFACE
            $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    endforeach()
    if(LEAT_DEPENDENCY_PREFIX)
        # A C++ program would otherwise load the system's libstdc++, which is too old for RocksDB.
        target_link_options(leat_shared INTERFACE
            $<BUILD_INTERFACE:LINKER:-rpath,${LEAT_DEPENDENCY_PREFIX}/lib>)
    endif()
    set_target_properties(leat_shared PROPERTIES
        EXPORT_NAME leat VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
    set_target_properties(leat_static PROPERTIES EXPORT_NAME static)
    add_dependencies(products leat_shared leat_static)
    add_library(leat::leat ALIAS leat_shared)
    add_library(leat::static ALIAS leat_static)

    # For programs of the project that reach behind the public API.
    add_library(leat_whitebox INTERFACE)
    target_link_libraries(leat_whitebox INTERFACE leat_internal leat_static ${LEAT_DEPENDENCIES})
    add_dependencies(leat_whitebox leat_protobuf)
endfunction()
