#pragma once

#include "launcher/hosts/working_directory.hpp"
