def slugify(title):
    return "-".join(title.lower().split())


def truncate(title, width):
    return title if len(title) <= width else title[: width - 3] + "..."
