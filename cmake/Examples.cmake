# Examples see only the public headers, as a user's program does.

leat_glob(sources examples/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    leat_add_program(${name} products SOURCES ${source})
endforeach()

# All but main.c is an archive, which the example's tests and fuzz targets link too.
function(leat_add_example name)
    set(folder ${PROJECT_SOURCE_DIR}/examples/${name})
    leat_glob(sources examples/${name}/*.c)
    list(REMOVE_ITEM sources ${folder}/main.c)
    leat_add_archive(leat_${name} SOURCES ${sources} LINK leat_static ${ARGN})
    target_include_directories(leat_${name} INTERFACE ${folder})
    leat_add_program(${name} products SOURCES ${folder}/main.c LINK leat_${name})
endfunction()
leat_add_example(customer360 PkgConfig::zlib)
leat_add_example(customer_view)
leat_add_example(best_sellers)
leat_add_example(visits)
leat_add_example(cdc)
leat_add_example(nexmark)

leat_generate_protobuf(sources examples/enriched_sales)
leat_add_archive(leat_shop_messages SOURCES ${sources} LINK PkgConfig::protobuf_c)
target_include_directories(leat_shop_messages SYSTEM PUBLIC ${LEAT_GENERATED_DIR})
add_dependencies(leat_shop_messages leat_examples_enriched_sales_protobuf)
leat_add_example(enriched_sales leat_shop_messages)

leat_glob(sources conformance/*.c)
leat_add_program(leat-conformance products SOURCES ${sources})

leat_glob(sources bench/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    leat_add_program(bench-${name} products SOURCES ${source}
                     LINK leat_customer360 leat_nexmark leat_whitebox)
endforeach()
