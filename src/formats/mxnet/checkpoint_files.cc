#include "formats/mxnet/checkpoint_files.h"

#include <algorithm>
#include <filesystem>

#include "core/check.h"
#include "core/file.h"
#include "formats/mxnet/params_file.h"

namespace octavo {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGraphSuffix = "-symbol.json";
constexpr std::string_view kParamsSuffix = ".params";
constexpr std::string_view kStagedSuffix = ".new";
constexpr size_t kChecksumDigits = 16;

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string PrefixOf(const std::string& graph_path) {
  const size_t suffix = ToLower(graph_path).ends_with(kGraphSuffix) ? kGraphSuffix.size()
                                                                    : Extension(graph_path).size();
  return graph_path.substr(0, graph_path.size() - suffix);
}

std::string EpochPath(const std::string& prefix, int epoch) {
  OCTAVO_REQUIRE(epoch >= 0, "the epoch cannot be ", epoch);
  const std::string digits = Cat(epoch);
  return Cat(prefix, '-', std::string(4 - std::min<size_t>(digits.size(), 4), '0'), digits,
             kParamsSuffix);
}

/// The paths in one folder that start with `start` and end with `end`, in order.
std::vector<std::string> PathsLike(const std::string& start, std::string_view end) {
  const std::string folder = start.substr(0, start.rfind('/') + 1);
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::string path = folder + entry->path().filename().string();
    if (path.size() >= start.size() + end.size() && path.starts_with(start) &&
        path.ends_with(end)) {
      paths.push_back(std::move(path));
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::string ListNames(const std::vector<std::string>& paths) {
  constexpr size_t kMostNames = 8;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(paths.size(), kMostNames); ++i) {
    names.push_back(Quote(fs::path(paths[i]).filename().string()));
  }
  if (paths.size() > kMostNames) names.emplace_back("...");
  return Join(names);
}

std::string StagedPath(const std::string& params_path, const std::string& checksum) {
  return Cat(FollowLink(params_path), '.', checksum, kStagedSuffix);
}

/// Gives staged parameters their name, and removes any that killed saves have left.
void PutInPlace(const std::string& staged, const std::string& params_path) {
  const std::string target = FollowLink(params_path);
  std::error_code error;
  if (const fs::file_status old = fs::status(target, error); !error) {
    fs::permissions(staged, old.permissions(), error);
  }
  fs::rename(staged, target, error);
  OCTAVO_REQUIRE(!error, params_path, ": cannot write: ", error.message());
  for (const std::string& path : PathsLike(target + '.', kStagedSuffix)) {
    if (path.size() == target.size() + 1 + kChecksumDigits + kStagedSuffix.size()) {
      fs::remove(path, error);
    }
  }
}

}  // namespace

std::string FindGraphFile(const std::string& path) {
  const std::string with_suffix = Cat(path, kGraphSuffix);
  return (!Exists(path) || IsFolder(path)) && Exists(with_suffix) ? with_suffix : path;
}

std::optional<std::string> FindParamsFile(const std::string& graph_path, std::optional<int> epoch,
                                          const std::string& checksum) {
  const std::string prefix = PrefixOf(graph_path);
  if (epoch) return EpochPath(prefix, *epoch);
  // Octavo saves to epoch 0, whatever else lies there. Staged weights only ever move to that name,
  // so looking in this order cannot miss them.
  std::string saved = EpochPath(prefix, 0);
  if (!checksum.empty() && (Exists(StagedPath(saved, checksum)) || Exists(saved))) return saved;
  std::vector<std::string> paths = PathsLike(prefix + '-', kParamsSuffix);
  std::erase_if(paths, [&](const std::string& path) {
    const size_t digits_end = path.find_first_not_of("0123456789", prefix.size() + 1);
    return digits_end < prefix.size() + 5 || digits_end != path.size() - kParamsSuffix.size();
  });
  OCTAVO_REQUIRE(paths.size() <= 1, graph_path, ": there are several epochs, ", ListNames(paths),
                 "; choose one with epoch= or --param-file");
  if (!paths.empty()) return paths[0];
  const std::string plain = Cat(prefix, kParamsSuffix);
  return Exists(plain) ? std::optional(plain) : std::nullopt;
}

std::string DescribeMissingParams(const std::string& graph_path) {
  const std::vector<std::string> others =
      PathsLike(graph_path.substr(0, graph_path.rfind('/') + 1), kParamsSuffix);
  return Cat("there is no ", ListNames({PrefixOf(graph_path) + "-NNNN.params"}),
             " beside it; name the weights with params= or --param-file",
             others.empty() ? "" : Cat(" (the folder has ", ListNames(others), ")"));
}

std::unique_ptr<InputFile> OpenParamsFile(const std::string& params_path,
                                          const std::string& checksum) {
  const std::string staged = StagedPath(params_path, checksum);
  try {
    if (!checksum.empty() && Exists(staged)) return std::make_unique<InputFile>(staged);
  } catch (const Error&) {
    if (Exists(staged)) throw;  // Otherwise the save has just given them their name.
  }
  return std::make_unique<InputFile>(params_path);
}

// Two files cannot be renamed at once. So the new parameters first get a name that holds their
// checksum, where only the new graph looks for them, and renaming the graph switches the model.
std::vector<std::string> WriteCheckpointFiles(const Checkpoint& checkpoint,
                                              const std::string& path) {
  const fs::path name = fs::path(path).filename();
  OCTAVO_REQUIRE(!name.empty() && name != "." && name != "..", Quote(path),
                 " names no file; give one such as model-symbol.json");
  OCTAVO_REQUIRE(Extension(path) != kParamsSuffix, path,
                 ": name the graph's file, such as model-symbol.json, and not the weights'");
  const std::string graph_path = Extension(path) == ".json" ? path : Cat(path, kGraphSuffix);
  const std::string params_path = EpochPath(PrefixOf(graph_path), 0);
  OCTAVO_REQUIRE(!IsFolder(params_path), params_path, ": this is a folder, not a file");
  const std::string staged = StagedPath(params_path, checkpoint.checksum);

  AtomicFile graph(graph_path);
  graph.Write(checkpoint.json);
  graph.Finish();
  AtomicFile params(staged);
  WriteParams(checkpoint.params, [&](std::string_view bytes) { params.Write(bytes); });
  params.Finish();

  const SaveLock lock(params_path);
  const bool was_staged = Exists(staged);
  params.Commit();
  try {
    graph.Commit();
  } catch (const Error&) {
    std::error_code ignored;
    if (!was_staged) fs::remove(staged, ignored);
    throw;
  }
  PutInPlace(staged, params_path);
  return {graph_path, params_path};
}

}  // namespace octavo
