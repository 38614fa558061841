#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace octavo::cli {

/// Escapes control characters, so that a name from a file cannot steer the terminal.
std::string Printable(const std::string& text);
std::string Join(const std::vector<std::string>& pieces, const std::string& separator = ", ");

/// As printf, for one number.
std::string Format(const char* format, double number);
std::string Megabytes(double bytes);
/// "1 image", "2 images".
std::string Plural(int64_t count, const std::string& noun);

/// To standard output, as it is.
void Print(const std::string& text);
/// Made printable, and ended.
void PrintLine(const std::string& line = "");
/// One line on standard error.
void Complain(const std::string& message);

/// `alignment` has 'l' or 'r' for each column.
void PrintTable(const std::vector<std::vector<std::string>>& rows, const std::string& alignment);

}  // namespace octavo::cli
