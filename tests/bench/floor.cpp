// The least that any verifier must do: open, read and hash the files listed in argv[1], on all
// cores.
#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::vector<std::string> paths;
  std::ifstream list(argv[1]);
  for (std::string path; std::getline(list, path);) paths.push_back(path);
  EVP_MD* algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    EVP_MD_CTX* context = EVP_MD_CTX_new();
    std::vector<char> buffer(std::size_t{128} << 10);
    std::array<unsigned char, 32> digest{};
    for (std::size_t i = next++; i < paths.size(); i = next++) {
      const int file = ::open(paths[i].c_str(), O_RDONLY);
      if (file < 0) ::_exit(1);
      EVP_DigestInit_ex2(context, algorithm, nullptr);
      for (ssize_t count = 0; (count = ::read(file, buffer.data(), buffer.size())) > 0;) {
        EVP_DigestUpdate(context, buffer.data(), count);
      }
      EVP_DigestFinal_ex(context, digest.data(), nullptr);
      ::close(file);
    }
    EVP_MD_CTX_free(context);
  };
  std::vector<std::jthread> threads(std::thread::hardware_concurrency() - 1);
  for (std::jthread& thread : threads) thread = std::jthread(work);
  work();
}
