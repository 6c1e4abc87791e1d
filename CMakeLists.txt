cmake_minimum_required(VERSION 3.20)
project(navette VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(NAVETTE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(NAVETTE_WERROR "Treat warnings as errors" OFF)
option(NAVETTE_PRECOMPILE "Parse GLib's headers once, which hides a missing include" OFF)
option(NAVETTE_TESTS "Build the tests" ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  glib-2.0 json-c yaml-0.1 libxxhash sqlite3 libpq odbc odbcinst libcurl rdkafka libmicrohttpd)

include(cmake/embed.cmake)
if(NAVETTE_SANITIZE)
  include(cmake/sanitize.cmake)
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS hub/*.c connectors/*.c)
list(FILTER library_sources EXCLUDE REGEX "/hub/cli/")
file(GLOB cli_sources CONFIGURE_DEPENDS hub/cli/*.c)
file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  schema/*.sql schema/openapi.json hub/*.sql hub/*.yaml hub/http/console/* connectors/*.sql)
embed_files(${PROJECT_BINARY_DIR}/embedded.c ${embedded_files})

set(warnings -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wvla
  -Wundef $<$<BOOL:${NAVETTE_WERROR}>:-Werror>)

add_library(navette_core STATIC ${library_sources} ${PROJECT_BINARY_DIR}/embedded.c)
target_include_directories(navette_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(navette_core PUBLIC _GNU_SOURCE NAVETTE_VERSION="${PROJECT_VERSION}")
target_compile_options(navette_core PRIVATE ${warnings})
target_link_libraries(navette_core PUBLIC PkgConfig::LIBS m)
if(NAVETTE_PRECOMPILE)
  target_precompile_headers(navette_core PRIVATE <glib.h>)
endif()

add_executable(navette ${cli_sources})
target_compile_options(navette PRIVATE ${warnings})
# The loader looks for each symbol in the libraries in their order. These answer most, and libpq loads them anyway.
foreach(name libc.so.6 libcrypto.so.3 libgnutls.so.30)
  find_library(path_of_${name} ${name})
  if(path_of_${name})
    target_link_libraries(navette PRIVATE -Wl,--push-state,--no-as-needed,${path_of_${name}},--pop-state)
  endif()
endforeach()
target_link_libraries(navette PRIVATE navette_core)

include(cmake/install.cmake)

if(NAVETTE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(scripts/bench/drivers)
  add_subdirectory(scripts/bench/json)
endif()
