# Examples see only the public headers, as a user's program does.

leat_glob(sources examples/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    leat_add_program(${name} products SOURCES ${source})
endforeach()

# All but main.c is an archive, which the example's tests and fuzz targets link too.
leat_glob(sources examples/customer360/*.c)
set(main ${PROJECT_SOURCE_DIR}/examples/customer360/main.c)
list(REMOVE_ITEM sources ${main})
leat_add_archive(leat_customer360 SOURCES ${sources} LINK leat_static ZLIB::ZLIB)
target_include_directories(leat_customer360 INTERFACE ${PROJECT_SOURCE_DIR}/examples/customer360)
if(EXISTS ${main})
    leat_add_program(customer360 products SOURCES ${main} LINK leat_customer360)
endif()

leat_glob(sources bench/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    leat_add_program(bench-${name} products SOURCES ${source} LINK leat_customer360 leat_whitebox)
endforeach()
