#include "tree/cipher.hpp"

#include <gmock/gmock.h>

#include <set>

#include "base/error.hpp"
#include "tree/start/handshake.hpp"

namespace iolaus::start {
namespace {

/// The text that `cipher` accepts of `bytes`, with "!" where it rejects the rest.
std::string accepted_by(Cipher& cipher, std::string_view bytes) {
    std::string text;
    try {
        cipher.decrypt(bytes, [&](std::string_view piece) { text += piece; });
    } catch (const Error&) {
        text += '!';
    }
    return text;
}

std::string encrypted_by(Cipher& cipher, std::string_view text) {
    std::string records;
    cipher.encrypt(text, records);
    return records;
}

/// The parameter is whether to use this CPU's fastest cipher, or the one that every CPU has.
class Records : public testing::TestWithParam<bool> {
protected:
    std::unique_ptr<Cipher> make(CipherRole role, unsigned char key = 1) const {
        constexpr std::uint64_t records_per_key = 2;
        return make_cipher(GetParam() ? fastest_cipher() : CipherKind::chacha20poly1305, {key}, role,
                           records_per_key);
    }
    std::string accepted(std::string_view bytes) const {
        return accepted_by(*make(CipherRole::listener), bytes);
    }

    std::unique_ptr<Cipher> caller = make(CipherRole::caller);
    std::string one = encrypted_by(*caller, "one ");
    std::string two = encrypted_by(*caller, "two ");
    std::string three = encrypted_by(*caller, "three");
};

TEST_P(Records, ArriveWholeHoweverTheyAreCut) {
    const std::string large(2 * longest_record_text + 1, 'x');
    const std::string stream = one + two + three + encrypted_by(*caller, large);
    for (const std::size_t step :
         {std::size_t{1}, std::size_t{7}, std::size_t{24}, longest_record_text, stream.size()}) {
        const auto listener = make(CipherRole::listener);
        std::string text;
        for (std::size_t at = 0; at < stream.size(); at += step)
            text += accepted_by(*listener, stream.substr(at, step));
        EXPECT_TRUE(text == "one two three" + large) << step;
    }
}

TEST_P(Records, ShowNeitherTheTextNorThatItRepeats) {
    const std::string text(64, 'x');
    std::set<std::string> seen;
    for (int count = 0; count < 6; ++count) {
        const std::string record = encrypted_by(*caller, text);
        EXPECT_THAT(record, testing::Not(testing::HasSubstr("xxxxxxxx")));
        EXPECT_TRUE(seen.insert(record).second);
    }
}

TEST_P(Records, CannotBeReplayed) {
    EXPECT_EQ(accepted(one + one), "one !");
    EXPECT_EQ(accepted(one + two + one), "one two !");
}

TEST_P(Records, CannotBeReorderedOrLeftOut) {
    EXPECT_EQ(accepted(two + one), "!");
    EXPECT_EQ(accepted(one + three + two), "one !");
}

TEST_P(Records, CannotBeAlteredInAnyBit) {
    const std::string filler(longest_record_text + most_record_overhead,
                             '\0');  // completes a record that was made longer
    for (std::size_t bit = 0; bit < 8 * two.size(); ++bit) {
        std::string altered = two;
        altered[bit / 8] ^= static_cast<char>(1 << bit % 8);
        EXPECT_EQ(accepted(one + altered + three + filler), "one !") << bit;
    }
}

TEST_P(Records, CannotBeReflectedOrMovedToAnotherConnection) {
    EXPECT_EQ(accepted_by(*caller, one), "!");
    EXPECT_EQ(accepted_by(*make(CipherRole::listener, 2), one), "!");
}

TEST_P(Records, AreNeverAcceptedAfterABadOne) {
    const auto listener = make(CipherRole::listener);
    EXPECT_EQ(accepted_by(*listener, three), "!");
    EXPECT_EQ(accepted_by(*listener, two), "!");
}

TEST_P(Records, ChangeTheirKeyInTime) {
    const CipherKind kind = GetParam() ? fastest_cipher() : CipherKind::chacha20poly1305;
    EXPECT_EQ(accepted_by(*make_cipher(kind, {1}, CipherRole::listener), one + two + three), "one two !");
}

INSTANTIATE_TEST_SUITE_P(BothCiphers, Records, testing::Bool());

struct Handshaken {
    explicit Handshaken(CipherKind callers = fastest_cipher(), CipherKind listeners = fastest_cipher())
        : caller({"secret"}, callers),
          listener({"secret"}, listeners),
          answer(caller.answer(listener.challenge(caller.opening()).value(), "id 7").value()) {}

    ClientHandshake caller;
    ServerHandshake listener;
    std::string answer;
};

TEST(SessionKeys, ServeBothDirectionsWithACipherThatBothHostsHave) {
    constexpr CipherKind slow = CipherKind::chacha20poly1305;
    const CipherKind fast = fastest_cipher();
    for (const auto& [callers, listeners, chosen] :
         {std::tuple(fast, fast, fast), std::tuple(slow, fast, slow), std::tuple(fast, slow, slow)}) {
        const Handshaken both(callers, listeners);
        const Admission admission = both.listener.verify(both.answer).value();
        EXPECT_EQ(split_first_word(admission.welcome).second, name_of(chosen));
        const auto cipher = both.caller.finish(admission.welcome);
        EXPECT_EQ(accepted_by(*admission.cipher, encrypted_by(*cipher, "up")), "up");
        EXPECT_EQ(accepted_by(*cipher, encrypted_by(*admission.cipher, "down")), "down");
    }
}

TEST(SessionKeys, ServeACallerWhoseLibraryHasANewerCipher) {
    const Handshaken both(CipherKind::aegis128l, std::min(fastest_cipher(), CipherKind::aes256gcm));
    const Admission admission = both.listener.verify(both.answer).value();
    EXPECT_NE(admission.welcome, "welcome aegis128l");
    EXPECT_EQ(accepted_by(*admission.cipher, encrypted_by(*both.caller.finish(admission.welcome), "up")), "up");
}

TEST(SessionKeys, DifferBetweenConnectionsOfOneJob) {
    const Handshaken first;
    const Handshaken second;
    const auto cipher = first.caller.finish(first.listener.verify(first.answer)->welcome);
    EXPECT_EQ(accepted_by(*second.listener.verify(second.answer)->cipher, encrypted_by(*cipher, "up")), "!");
}

TEST(SessionKeys, DoNotMatchIfTheIdentityWasAltered) {
    const Handshaken both;
    const Admission admission = both.listener.verify(both.answer + "0").value();
    EXPECT_EQ(accepted_by(*admission.cipher, encrypted_by(*both.caller.finish(admission.welcome), "up")), "!");
}

TEST(SessionKeys, AreNeverDoneWithoutForAnOlderVersion) {
    const Handshaken both;
    const Admission admission = both.listener.verify(both.answer.substr(0, 64) + " id 7").value();
    EXPECT_FALSE(admission.cipher);
    EXPECT_THAT(admission.welcome, testing::StartsWith("welcome\nleave this host runs an older Iolaus"));
    EXPECT_THROW(both.caller.finish("welcome"), Error);
}

}  // namespace
}  // namespace iolaus::start
