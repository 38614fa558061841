#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/testing.h"

namespace octavo {

namespace fs = std::filesystem;

std::string SourcePath(const std::string& relative) { return OCTAVO_SOURCE_DIR "/" + relative; }

std::string CorpusPath(const std::string& relative) {
  const char* corpus = std::getenv("OCTAVO_CORPUS");
  return corpus == nullptr || *corpus == '\0' ? "" : std::string(corpus) + "/" + relative;
}

TemporaryFolder::TemporaryFolder() : path_(fs::temp_directory_path() / "octavo-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Error("cannot make " + path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::Write(const std::string& name, const std::string& contents) const {
  const fs::path file = *this / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

}  // namespace octavo
