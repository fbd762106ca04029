# Finds the dependencies through pkg-config, as targets named PkgConfig::NAME.
#
# The prefix that scripts/build installs comes first, for every library and not only for
# librdkafka and RocksDB. It has its own curl, zstd and zlib, whose headers share one include
# folder with theirs and whose libraries they load: taking those from the system would compile
# against one version and run with another.

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/pins.env pins REGEX "^[A-Z_]+=")
foreach(pin IN LISTS pins)
    string(REPLACE "=" ";" name_and_value ${pin})
    set(${name_and_value})
endforeach()

set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
    set(cache "$ENV{HOME}/.cache")
endif()
set(cached_prefix "${cache}/leat/native-rdkafka${RDKAFKA_PINNED}-rocksdb${ROCKSDB_PINNED}")
option(LEAT_CACHED_DEPENDENCIES "Prefer the libraries that scripts/build has installed" ON)

if(LEAT_CACHED_DEPENDENCIES AND EXISTS "${cached_prefix}/.complete")
    set(LEAT_DEPENDENCY_PREFIX "${cached_prefix}")
    list(APPEND CMAKE_PREFIX_PATH "${cached_prefix}")
    # These libraries need the prefix's libstdc++, which is newer than the system's. An RPATH,
    # unlike a RUNPATH, also holds when a system library is the first to ask for it. The linker
    # may still see the older one, so it must leave their symbols to the loader.
    list(APPEND CMAKE_BUILD_RPATH "${cached_prefix}/lib")
    set(LEAT_DEPENDENCY_LINK_OPTIONS -Wl,--disable-new-dtags -Wl,--allow-shlib-undefined)
    add_link_options(${LEAT_DEPENDENCY_LINK_OPTIONS})
endif()

# CMake remembers what pkg-config found, which is wrong once the prefix has changed.
if(NOT "${LEAT_DEPENDENCY_PREFIX}" STREQUAL "${LEAT_SEARCHED_PREFIX}")
    get_cmake_property(remembered CACHE_VARIABLES)
    list(FILTER remembered INCLUDE REGEX "^(pkgcfg_lib_|__pkg_config_checked_)")
    foreach(variable IN LISTS remembered)
        unset(${variable} CACHE)
    endforeach()
    set(LEAT_SEARCHED_PREFIX "${LEAT_DEPENDENCY_PREFIX}" CACHE INTERNAL "")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

function(leat_require name module)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${module})
    if(NOT ${name}_FOUND)
        message(FATAL_ERROR "leat needs ${module}, which pkg-config cannot find. Run "
                            "scripts/build to install it, or add its prefix to CMAKE_PREFIX_PATH.")
    endif()
    # RocksDB's .pc file asks for a C++ standard, which means nothing to its C API.
    set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_COMPILE_OPTIONS "")
endfunction()

leat_require(rdkafka rdkafka>=${RDKAFKA_MINIMUM})
leat_require(rocksdb rocksdb>=${ROCKSDB_MINIMUM})
leat_require(microhttpd libmicrohttpd)
leat_require(gnutls gnutls)
leat_require(protobuf_c libprotobuf-c)
leat_require(zstd libzstd)
leat_require(lz4 liblz4)
leat_require(xxhash libxxhash)
leat_require(jansson jansson)
leat_require(curl libcurl>=7.88)
leat_require(expat expat)
find_program(LEAT_PROTOC_C protoc-c REQUIRED)

# leat_require_file(NAME HEADER LIBRARY...): the same kind of target, without a .pc file.
function(leat_require_file name header)
    find_path(pkgcfg_lib_${name}_headers ${header} REQUIRED)
    find_library(pkgcfg_lib_${name}_file NAMES ${ARGN} NAMES_PER_DIR REQUIRED)
    add_library(PkgConfig::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(PkgConfig::${name} INTERFACE ${pkgcfg_lib_${name}_headers})
    target_link_libraries(PkgConfig::${name} INTERFACE ${pkgcfg_lib_${name}_file})
endfunction()

leat_require_file(snappy snappy-c.h snappy)
# The prefix has zlib's library, which is the one that gets loaded, but not its header. The
# system's older header describes the same ABI.
leat_require_file(zlib zlib.h z libz.so.1)

if(LEAT_BUILD_TESTS)
    leat_require(criterion criterion)
endif()

# The sanitizers bring their own allocator.
add_library(leat_allocator INTERFACE)
add_library(leat::allocator ALIAS leat_allocator)
set_target_properties(leat_allocator PROPERTIES EXPORT_NAME allocator)
if(LEAT_MIMALLOC AND NOT LEAT_SANITIZE)
    find_library(LEAT_MIMALLOC_LIBRARY mimalloc REQUIRED)
    # Kept even by a program that never calls malloc itself, since its libraries do.
    target_link_libraries(leat_allocator INTERFACE
        "-Wl,--push-state,--no-as-needed" ${LEAT_MIMALLOC_LIBRARY} "-Wl,--pop-state")
endif()
