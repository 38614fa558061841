#pragma once

/* Marks what the shared library exports. Everything else is hidden. */
#define OCTAVO_API __attribute__((visibility("default")))
