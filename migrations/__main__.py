from tiebreak.migrations import migrate
from tiebreak.models.database import Database
from tiebreak.settings import read_environment

migrate(Database(read_environment().server_urls()[0]))
