#include "data/image/class_names.h"
#include "data/image/image_index.h"
#include "data/text_lines.h"
#include "octavo/image_set.h"
#include "support/testing.h"

namespace octavo {
namespace {

using Files = std::vector<ImageFile>;
using Names = std::vector<std::string>;

std::string Utf16(const std::u16string& text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

Names NamesOf(const std::string& text) {
  Names names;
  for (const ClassName& entry : ParseClassNames(text)) names.push_back(entry.name);
  return names;
}

TEST(ImageList, EverySpellingGivesTheCleanResult) {
  const Files expected = {{"a/café 1.jpg", 3}, {"b.PNG", 10}};
  for (const std::string& text : Names{
           "0\t3.000000\ta/café 1.jpg\n1\t10.000000\tb.PNG\n",
           "\uFEFF0\t3\ta\\café 1.jpg\r\n\r\n1\t10\tb.PNG",
           "0\t3\ta/caf\xE9 1.jpg\r1\t10\tb.PNG\r",
           Utf16(u"\uFEFF0\t3\ta/café 1.jpg\r\n1\t10\tb.PNG\r\n"),
           "  0   3  a/café 1.jpg \n  1  10  b.PNG \n",
           "My photos\n\nindex,label,path\n0,3,\"a/café 1.jpg\",\n1, 10, b.PNG,\n,,,\n",
           "# comment\n0;3,000000;a/café 1.jpg\n1;10,000000;b.PNG\n",
           "0\t3\t0.5\t7\ta/café 1.jpg\n1\t10\t0.5\tb.PNG\n",
           "a/café 1.jpg 3\nb.PNG 10\n",
           "Class list export\n0 3 a/café 1.jpg\n1 10 b.PNG\n",
           "label,file\n3,a/café 1.jpg\n10,b.PNG\n",
           "file\tid\tLabel\na/café 1.jpg\t0\t3\nb.PNG\t1\t10\n",
       }) {
    EXPECT_EQ(ParseImageList(text), expected) << text;
  }
  EXPECT_EQ(ParseImageList("2019 a, b.jpg\nc.jpg\n"), (Files{{"2019 a, b.jpg"}, {"c.jpg"}}));
}

TEST(TextLines, EveryEncodingGivesUtf8) {
  const std::string little = Utf16(u"\uFEFF€ \U0001F600\n");
  std::string big = little;
  for (size_t at = 0; at < big.size(); at += 2) std::swap(big[at], big[at + 1]);
  for (const std::string& text : {little, big}) EXPECT_EQ(SplitLines(text), Names{"€ \U0001F600"});
  // Windows-1252 has no letter at 0x81, and half a surrogate pair is none either.
  EXPECT_EQ(SplitLines("\x80\x81\x9F\xE9"), Names{"€Ÿé"});
  EXPECT_EQ(SplitLines(Utf16(u"a\xDC00z")), Names{"az"});
  EXPECT_EQ(SplitLines(""), Names{});
  EXPECT_TRUE(FailsWith([&] { SplitLines(little.substr(0, 3)); }, {"cut short"}));
}

TEST(ImageList, DoubtIsAnErrorThatNamesTheLine) {
  const auto refusal = [](const std::string& line, const std::string& cause) {
    return FailsWith([&] { ParseImageList("0\t3\ta.jpg\n" + line); }, {"line 2", cause});
  };
  EXPECT_TRUE(refusal("1\tb.jpg", "index or a label"));
  EXPECT_TRUE(refusal("1\t\tb.jpg", "missing"));
  EXPECT_TRUE(refusal("1\tcat\tb.jpg", "'cat' is not a number"));
  EXPECT_TRUE(refusal("1\t1,000\tb.jpg", "thousands"));
  EXPECT_TRUE(refusal("b.jpg", "no label"));
  EXPECT_TRUE(refusal("1\t4", "names no image"));
  EXPECT_TRUE(FailsWith([] { ParseImageList("index\tlabel\tpath\n"); }, {"no images"}));
}

TEST(ClassNames, EverySpellingGivesTheCleanResult) {
  const Names expected = {"tench, Tinca tinca", "goldfish", "crème brûlée"};
  for (const std::string& text : Names{
           "tench, Tinca tinca\ngoldfish\ncrème brûlée",
           "\xEF\xBB\xBFlabel\r\n\"tench, Tinca tinca\"\r\n\r\ngoldfish \r\ncrème brûlée\r\n\r\n",
           "n01440764 tench, Tinca tinca\nn01443537\tgoldfish\nn07614500,crème brûlée\n",
           "ImageNet\nid;name\n2;crème brûlée\n0;tench, Tinca tinca\n1;goldfish\n",
           "0.0,tench, Tinca\u00A0tinca\n1.0,goldfish\n2.0,crème brûlée\n",
           Utf16(u"0: tench, Tinca tinca\n1: goldfish\n2: crème brûlée\n"),
       }) {
    EXPECT_EQ(NamesOf(text), expected) << text;
  }
}

TEST(ClassNames, NamesThatLookLikeKeysStay) {
  EXPECT_EQ(NamesOf("0\n1\n2\n"), (Names{"0", "1", "2"}));
  EXPECT_EQ(NamesOf("5 euro\n10 euro\n"), (Names{"5 euro", "10 euro"}));
  EXPECT_EQ(NamesOf("other\n5 euro\n10 euro\n"), (Names{"other", "5 euro", "10 euro"}));
  EXPECT_EQ(NamesOf("background\nn01440764 tench\nn01443537 goldfish\n"),
            (Names{"background", "tench", "goldfish"}));
}

TEST(ClassNames, AGapInTheNumbersIsAnError) {
  EXPECT_TRUE(FailsWith([] { ParseClassNames("0,cat\n1,dog\n3,bird\n"); }, {"0 to 2"}));
}

TEST(Preprocess, ReadsBackFromJson) {
  const Preprocess preprocess{
      {3, 10, 20}, 30, ResizeMode::kNone, {0.1F, 1e-9F, 123.68F}, {57.375F}, true, true, false};
  EXPECT_EQ(PreprocessFromJson(ToJson(preprocess)), preprocess);
  EXPECT_TRUE(FailsWith([] { PreprocessFromJson(R"({"std": [0]})"); }, {"std", "positive"}));
  EXPECT_TRUE(FailsWith([] { PreprocessFromJson(R"({"mean": [1, 2]})"); }, {"mean", "2 values"}));
  EXPECT_TRUE(FailsWith([] { PreprocessFromJson(R"({"gamma": 2})"); }, {"'gamma'"}));
}

}  // namespace
}  // namespace octavo
