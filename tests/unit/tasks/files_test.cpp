// The task file, the log and the summary of `iolaus tasks`.
#include "base/files.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "launcher/tasks/log_file.hpp"
#include "launcher/tasks/tally.hpp"

namespace iolaus::tasks {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class TaskFiles : public testing::Test {
protected:
    TaskFiles() { std::filesystem::create_directory(directory_); }
    ~TaskFiles() override { std::filesystem::remove_all(directory_); }

    std::string save(const std::string& bytes, const std::string& name = "list") const {
        std::ofstream(directory_ + name, std::ios::binary) << bytes;
        return directory_ + name;
    }

    /// "LINE:COMMAND" for each task.
    std::vector<std::string> tasks_of(const std::string& bytes) const {
        TaskFile file(save(bytes));
        std::vector<std::string> tasks;
        while (const auto task = file.next()) tasks.push_back(fmt::format("{}:{}", task->line, task->command));
        EXPECT_EQ(tasks.size(), file.task_count());
        return tasks;
    }

    void expect_refusal(const std::string& bytes, const std::string& text) const {
        EXPECT_THAT([&] { tasks_of(bytes); }, ThrowsMessage<Error>(HasSubstr(text)));
    }

    /// The lines that --resume would run.
    std::vector<std::uint32_t> lines_left(const std::string& list, const std::string& log) const {
        TaskFile file(save(list));
        const LineSet finished = find_finished_lines(file, LogFile(save(log, "log")).read_history().successes);
        std::vector<std::uint32_t> lines;
        while (const auto task = file.next()) {
            if (!finished.contains(task->line)) lines.push_back(task->line);
        }
        return lines;
    }

    std::string directory_ = testing::TempDir() + "iolaus-test-" + random_token(8) + "/";
};

std::string attempt(std::uint32_t line, const std::string& command, int status = 0) {
    return format_record(AttemptRecord{.task = {line, command}, .status = status});
}

std::string utf16(std::u16string_view text) {
    return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

TEST_F(TaskFiles, AreReadAsEditorsSaveThem) {
    for (const std::string& bytes :
         {"a é\n\n  # note\nb '#'\n"s, "a é\r\n\r\n# note\r\nb '#'\r\n\x1a"s, "a é\r\r# note\rb '#'"s,
          "\ufeffa é \t\n\u00a0\n\ufeff# note\n\tb '#'"s, utf16(u"\ufeffa é\r\n\r\n# note\r\nb '#'\r\n")}) {
        EXPECT_THAT(tasks_of(bytes), ElementsAre("1:a é", "4:b '#'"));
    }
    EXPECT_THAT(tasks_of("tr -d '\r'\ncaf\xe9\n"), ElementsAre("1:tr -d '\r'", "2:caf\xe9"));
}

TEST_F(TaskFiles, KeepCharactersThatCrossABlock) {
    std::u16string text = u"\ufeff";
    for (int line = 0; line < 40'000; ++line) text += u"\U0001f600\n";
    const std::vector<std::string> tasks = tasks_of(utf16(text));
    ASSERT_EQ(tasks.size(), 40'000U);
    EXPECT_THAT(tasks, testing::Each(testing::EndsWith(":\U0001f600")));
}

TEST_F(TaskFiles, AreRefusedWithTheCause) {
    expect_refusal("a\n\177ELF\0\0"s, "is a binary file");
    expect_refusal(utf16(u"\ufeffa\n") + "b", "in the middle of a UTF-16 character");
    expect_refusal("a\nb \\\r\n  c\n", "list:2: the line ends with a backslash");
    expect_refusal("a\n" + std::string(longest_command + 1, 'x'), "list:2: the line is longer than the limit");
    EXPECT_EQ(tasks_of(std::string(longest_command, 'x') + "\r\necho \\\\\n").size(), 2U);
    std::filesystem::resize_file(save(""), largest_task_file + 1);
    EXPECT_THAT([&] { TaskFile(directory_ + "list"); }, ThrowsMessage<Error>(HasSubstr("limit of 1 GiB")));
}

TEST_F(TaskFiles, ResumeMatchesText) {
    EXPECT_THAT(lines_left("new\nb\na\nc\n", attempt(1, "a") + attempt(2, "b", 1) + attempt(3, "c")),
                ElementsAre(1, 2));
    EXPECT_THAT(lines_left("caf\xe8\ncaf\xe9\n", attempt(1, "caf\xe9")), ElementsAre(1));
}

TEST_F(TaskFiles, ResumeTellsRepeatedCommandsApartByLine) {
    const std::string log = attempt(4, "x") + attempt(1, "x") + attempt(2, "x", 1);
    EXPECT_THAT(lines_left("x\nx\nx\nx\n", log), ElementsAre(2, 3));
    EXPECT_THAT(lines_left("#\nx\nx\nx\nx\n", log), ElementsAre(3, 5));
}

TEST_F(TaskFiles, ARunWithoutResumeBeginsAfresh) {
    const std::string log = attempt(1, "a") + format_record(RunRecord{}) + attempt(2, "b") +
                            format_record(RunRecord{.resumes = true}) + attempt(3, "c");
    EXPECT_THAT(lines_left("a\nb\nc\n", log), ElementsAre(1));
}

TEST_F(TaskFiles, DamageCostsOnlyTheDamagedRecords) {
    const std::string log = attempt(1, "a") + attempt(2, "b").substr(0, 30) + "\n[]\n{\"line\":\"x\"}\n" +
                            std::string(2 * longest_record, 'x') + "\n\0\0\0"s + attempt(3, "c") + "{\"li";
    EXPECT_THAT(lines_left("a\nb\nc\nd\n", log), ElementsAre(2, 4));
    const LogFile file(directory_ + "log");
    EXPECT_EQ(file.read_history().damaged_lines, 5U);
    file.begin_run({});
    EXPECT_TRUE(read_file(directory_ + "log", 4 * longest_record) == log + "\n" + format_record(RunRecord{}));
}

TEST_F(TaskFiles, AnUnusableLogIsRefused) {
    const auto refuses = [](const std::string& path, const std::string& text) {
        EXPECT_THAT([&] { LogFile(path).read_history(); }, ThrowsMessage<Error>(HasSubstr(text)));
    };
    refuses(save("my own notes\n"), "is not a log");
    refuses(save(format_record(RunRecord{.version = log_version + 1})), "has version 2");
    refuses(directory_ + "missing/log", "cannot write the log");
    const LogFile first(directory_ + "log");
    refuses(directory_ + "log", "another run is using");
}

TEST(Tally, EstimatesFromTheTasksThatHaveEnded) {
    Tally tally(/*total=*/111, /*skipped=*/10);
    EXPECT_EQ(tally.progress(4), "10/111 done, 4 running");
    tally.add({.status = 1, .wall_seconds = 20}, /*is_last=*/false);
    tally.add({.wall_seconds = 40}, /*is_last=*/true);
    EXPECT_EQ(tally.progress(4), "11/111 done, 4 running, about 24 min 30 s left");
}

TEST(Tally, SummaryNamesFailuresAsText) {
    Tally tally(/*total=*/4, /*skipped=*/1);
    tally.add({.task = {7, "echo \33[2J"}, .attempt = 1, .status = 3, .hosts = {"n1", "n2"}}, true);
    tally.add({.status = 143, .was_interrupted = true}, true);
    EXPECT_EQ(tally.summary({.seconds = 75, .slots = 2, .busy_share = 0.5, .resume_command = "again"}),
              "line 7 failed 2 times, last on n[1-2] with status 3: echo \\x1b[2J\n"
              "4 tasks: 0 succeeded, 1 done earlier, 1 failed, 1 interrupted, 1 not run; "
              "1 min 15 s on 2 slots, 50% busy\n"
              "to run the other 3: again");
}

}  // namespace
}  // namespace iolaus::tasks
