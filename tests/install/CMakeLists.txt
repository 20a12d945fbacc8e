cmake_minimum_required(VERSION 3.16)
project(average CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(gpuc 0.1 REQUIRED)

add_executable(with_shared average.cpp)
target_link_libraries(with_shared PRIVATE gpuc::gpuc)

add_executable(with_static average.cpp)
target_link_libraries(with_static PRIVATE gpuc::static)
