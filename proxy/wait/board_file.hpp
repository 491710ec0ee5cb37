// The proxy's side of the memory that it shares with the preloaded library.
#pragma once

#include <string>

#include "proxy/preload/board.hpp"

namespace iolaus {

class BoardFile {
public:
    /// Makes the file, which goes with this object. Throws Error.
    BoardFile(std::string path, std::size_t seats);
    BoardFile(const BoardFile&) = delete;
    BoardFile& operator=(const BoardFile&) = delete;
    ~BoardFile();

    const std::string& path() const { return path_; }
    preload::Board& board() { return *board_; }

private:
    std::string path_;
    std::size_t size_;
    preload::Board* board_ = nullptr;
};

}  // namespace iolaus
