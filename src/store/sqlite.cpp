#include "store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <fstream>
#include <limits>
#include <system_error>

#include "core/text_file.hpp"

namespace cowatt::sqlite {
namespace {

/// Being absolute keeps SQLite from reading ":memory:" or "file:..." as anything but a name.
std::filesystem::path resolved(const std::filesystem::path& given) {
  std::error_code failure;
  const auto file = std::filesystem::weakly_canonical("." / given, failure);
  return failure ? "." / given : file;
}

bool is_full(const std::filesystem::path& folder) {
  struct statvfs disk{};
  return statvfs(folder.c_str(), &disk) == 0 &&
         ((disk.f_blocks > 0 && disk.f_bavail == 0) || (disk.f_files > 0 && disk.f_favail == 0));
}

}  // namespace

bool is_database(const std::filesystem::path& file) {
  std::error_code ignored;
  std::string start;
  if (std::filesystem::is_regular_file(file, ignored)) {
    start.resize(15);
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  }
  return start == "SQLite format 3";
}

void Connection::Close::operator()(sqlite3* handle) const noexcept { sqlite3_close_v2(handle); }

Location::Location(const std::filesystem::path& given)
    : file(resolved(given)), name(display_name(given)), local_locks(has_local_locks(file)) {}

Connection::Connection(const Location& location, bool create, std::chrono::milliseconds patience)
    : name_(location.name), folder_(location.file.parent_path()) {
  const int flags = SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
  open(location.file.c_str(), flags, nullptr);
  std::error_code ignored;
  const bool without_locks = location.local_locks || !can_lock();
  // Another host may be without them. This one would take its journal for a dead writer's.
  if (without_locks || std::filesystem::exists(LockFile::of(location.file), ignored)) {
    // NFS looks for other hosts' changes when a file is opened, so that comes after the lock.
    handle_.reset();
    lock_ = std::make_unique<LockFile>(location.file, patience);
    if (lock_->failure() != 0 && create) {
      throw unusable("cannot make its lock file", lock_->failure());
    }
    // SQLite's own "unix-dotfile" rolls back no journal before version 3.47.
    open(location.file.c_str(), lock_->failure() == 0 ? flags : SQLITE_OPEN_READONLY,
         without_locks ? "unix-none" : nullptr);
  }
  // SQLite takes a file of one byte for an empty database, and would overwrite it.
  if (std::filesystem::file_size(location.file, ignored) == 1) {
    check(SQLITE_NOTADB);
  }
  check(sqlite3_busy_timeout(handle_.get(), static_cast<int>(patience.count())));
  // Without it, SQLite may take a damaged length at its word and report that memory ran out.
  execute("PRAGMA cell_size_check = ON");
}

void Connection::open(const char* file, int flags, const char* vfs) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(file, &handle, flags, vfs);
  handle_.reset(handle);
  check(code);
  check(sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr));
}

/// Asks who has a lock, through SQLite's descriptor: closing another would drop this process's
/// locks.
bool Connection::can_lock() const {
  sqlite3_file* file = nullptr;
  check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER,
                             static_cast<void*>(&file)));
  int taken = 0;
  return file->pMethods->xCheckReservedLock(file, &taken) == SQLITE_OK;
}

void Connection::detach() {
  const auto original = std::move(handle_);
  open(":memory:", SQLITE_OPEN_READWRITE, nullptr);
  sqlite3_backup* copy = sqlite3_backup_init(handle_.get(), "main", original.get(), "main");
  const int code = copy == nullptr ? SQLITE_NOMEM : sqlite3_backup_step(copy, -1);
  sqlite3_backup_finish(copy);
  check(code);
}

void Connection::execute(const std::string& sql) const {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

int Connection::integer(const std::string& sql) const {
  Statement query(*this, sql);
  return query.step() ? static_cast<int>(query.integer(0)) : 0;
}

Error Connection::foreign(const std::string& detail) const {
  return {Fault::input, fmt::format("{} is not a cowatt store: {}", name_, detail),
          "name another file with --db; a table is read with 'cowatt import' or --from"};
}

Error Connection::damaged(const std::string& detail) const {
  return {Fault::input, fmt::format("the store {} is damaged: {}", name_, detail),
          "restore a copy, or salvage it with the sqlite3 shell's .recover; to start anew, name "
          "another file with --db"};
}

Error Connection::unusable(const std::string& detail, int cause) const {
  if (cause == ENOSPC || cause == EDQUOT) {
    return {Fault::machine,
            fmt::format("the {} that holds the store {} is full",
                        cause == ENOSPC ? "disk" : "quota", name_),
            "free some space and try again; what was stored before is safe"};
  }
  const std::string text =
      fmt::format("cannot use the store {}: {}{}", name_, detail,
                  cause == 0 ? "" : ": " + std::generic_category().message(cause));
  return {
      Fault::machine, text,
      "check the disk's free space, quota, permissions and health; what was stored before is safe"};
}

void Connection::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) {
    return;
  }
  const std::string detail = excerpt(sqlite3_errmsg(handle_.get()));
  switch (code) {
    case SQLITE_NOTADB:
      throw foreign("it is not an SQLite database");
    case SQLITE_CORRUPT:
    case SQLITE_CONSTRAINT:
    case SQLITE_ERROR:  // Such as a table that someone dropped.
      throw damaged(detail);
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      throw Error(Fault::machine, fmt::format("the store {} is locked by another program", name_),
                  "let that program finish or close it, and try again");
    case SQLITE_FULL:
      throw unusable(detail, ENOSPC);
    case SQLITE_CANTOPEN:
      // SQLite tries again without creating the file, and so loses the cause.
      if (is_full(folder_)) {
        throw unusable(detail, ENOSPC);
      }
      [[fallthrough]];
    case SQLITE_READONLY:
    case SQLITE_PERM:
      throw Error(Fault::input, fmt::format("cannot use the store {}: {}", name_, detail),
                  "check the permissions of the file and its folder and your quota, or name "
                  "another with --db");
    default:
      throw unusable(detail, sqlite3_system_errno(handle_.get()));
  }
}

void Statement::Finalize::operator()(sqlite3_stmt* handle) const noexcept {
  sqlite3_finalize(handle);
}

Statement::Statement(const Connection& connection, const std::string& sql)
    : connection_(&connection) {
  sqlite3_stmt* handle = nullptr;
  connection.check(sqlite3_prepare_v2(connection.handle_.get(), sql.c_str(), -1, &handle, nullptr));
  handle_.reset(handle);
}

void Statement::bind(std::span<const FieldValue> values) {
  sqlite3_stmt* handle = handle_.get();
  sqlite3_reset(handle);
  int index = 0;
  for (const FieldValue& value : values) {
    ++index;
    if (const auto* flag = std::get_if<bool>(&value)) {
      connection_->check(sqlite3_bind_int(handle, index, *flag ? 1 : 0));
    } else if (const auto* whole = std::get_if<int>(&value)) {
      connection_->check(sqlite3_bind_int(handle, index, *whole));
    } else if (const auto* real = std::get_if<double>(&value)) {
      connection_->check(sqlite3_bind_double(handle, index, *real));
    } else if (const auto* words = std::get_if<std::string>(&value)) {
      connection_->check(sqlite3_bind_text64(handle, index, words->data(), words->size(),
                                             SQLITE_TRANSIENT, SQLITE_UTF8));
    } else {
      connection_->check(sqlite3_bind_null(handle, index));
    }
  }
}

bool Statement::step() {
  const int code = sqlite3_step(handle_.get());
  connection_->check(code);
  return code == SQLITE_ROW;
}

void Statement::run(std::span<const FieldValue> values) {
  bind(values);
  while (step()) {
  }
}

std::optional<FieldValue> Statement::value(int column, TrialColumn::Type type) const {
  using Type = TrialColumn::Type;
  const int stored = sqlite3_column_type(handle_.get(), column);
  if (stored == SQLITE_NULL) {
    return FieldValue();
  }
  if (stored == SQLITE_TEXT && type == Type::text) {
    std::string words = text(column);
    return is_utf8(words) ? std::move(words) : repaired_utf8(words);
  }
  if (stored == SQLITE_FLOAT && type == Type::real) {
    return sqlite3_column_double(handle_.get(), column);
  }
  if (stored == SQLITE_INTEGER && (type == Type::flag || type == Type::integer)) {
    const std::int64_t whole = integer(column);
    if (whole >= std::numeric_limits<int>::min() && whole <= std::numeric_limits<int>::max()) {
      return type == Type::flag ? FieldValue(whole != 0) : FieldValue(static_cast<int>(whole));
    }
  }
  return std::nullopt;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

std::string Statement::text(int column) const {
  const auto* start = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column));
  return start == nullptr ? "" : std::string(start, size);
}

Transaction::Transaction(const Connection& connection) : connection_(&connection) {
  connection.execute("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
  // After some failures SQLite has rolled back already. If it cannot, the journal stays and the
  // next connection does.
  if (sqlite3_get_autocommit(connection_->handle_.get()) == 0) {
    sqlite3_exec(connection_->handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() { connection_->execute("COMMIT"); }

}  // namespace cowatt::sqlite
