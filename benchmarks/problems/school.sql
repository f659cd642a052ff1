-- The database of sql.jsonl. Its names are of places and subjects, and its numbers are made up.
CREATE TABLE campus (campus_name TEXT, city TEXT, founded INT, students INT);
INSERT INTO campus VALUES ('north', 'leeds', 1921, 8200), ('harbour', 'bristol', 1964, 5400),
    ('meadow', 'york', 1988, 2100), ('castle', 'durham', 1902, 6700), ('canal', 'leeds', 2005, 3300);

CREATE TABLE department (department_name TEXT, campus_name TEXT, budget INT, staff INT);
INSERT INTO department VALUES ('physics', 'north', 910, 42), ('chemistry', 'north', 760, 35),
    ('history', 'castle', 280, 19), ('music', 'meadow', 190, 11), ('biology', 'harbour', 830, 48),
    ('law', 'castle', 450, 27), ('computing', 'canal', 990, 39), ('economics', 'harbour', 520, 23);

CREATE TABLE course (title TEXT, department_name TEXT, credits INT, enrolled INT, fee INT);
INSERT INTO course VALUES ('optics', 'physics', 15, 64, 420), ('mechanics', 'physics', 20, 131, 380),
    ('relativity', 'physics', 10, 37, 510), ('polymers', 'chemistry', 15, 45, 460),
    ('catalysis', 'chemistry', 10, 28, 490), ('ancient rome', 'history', 20, 96, 240),
    ('the cold war', 'history', 15, 112, 260), ('harmony', 'music', 10, 22, 310),
    ('genetics', 'biology', 20, 143, 440), ('ecology', 'biology', 15, 87, 350),
    ('contracts', 'law', 30, 158, 620), ('evidence', 'law', 20, 74, 580),
    ('compilers', 'computing', 20, 53, 470), ('databases', 'computing', 15, 176, 400),
    ('networks', 'computing', 10, 91, 390), ('trade', 'economics', 25, 68, 330);

CREATE TABLE room (room_name TEXT, campus_name TEXT, seats INT, floor INT);
INSERT INTO room VALUES ('oak hall', 'north', 240, 1), ('elm lab', 'north', 36, 3), ('dock room', 'harbour', 80, 2),
    ('keep', 'castle', 150, 4), ('cellar', 'castle', 25, 0), ('barn', 'meadow', 60, 1), ('lock house', 'canal', 110, 2);
