"""What one process does to the record, without a server around it."""

from truetaste.store.feedback import erasure, histories, labels, listing, users
from truetaste.store.feedback.recording import Recorder

WEIGHTS = {"click": 1.0}


def entry(user, item, rating=3.0, **more):
    return {"user_id": user, "item_id": item, "rating": rating, **more}


def click(user, item, **more):
    return {"user_id": user, "item_id": item, "type": "click", **more}


class Process:
    def __init__(self, database):
        self.database, self.recorder = database, Recorder(database, WEIGHTS)

    def write(self, *entries):
        return self.recorder.commit([entries], partitions=1).accepted.tolist()

    def read(self, query, *arguments, **options):
        with self.database.read() as connection:
            return query(connection, *arguments, **options)

    def change(self, action, *arguments):
        with self.database.write() as connection:
            return action(connection, *arguments)

    def sql(self, statement):
        with self.database.write() as connection:
            result = connection.exec_driver_sql(statement)
            return list(map(tuple, result)) if result.returns_rows else None

    def listed(self, limit=1000, **filters):
        found, after = [], None
        while page := self.read(listing.page, limit=limit, after=after, **filters):
            found, after = found + page, page[-1].position
        return found

    def history(self, name):
        return self.read(histories.of_users, [each.key for each in self.read(users.by_id, [name])])

    def label(self, rows, reason):
        rows["reason"] = reason
        self.change(labels.store, rows)

    def erase(self, name):
        self.change(erasure.erase, name)
