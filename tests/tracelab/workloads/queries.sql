-- SPDX-License-Identifier: GPL-2.0
-- A large code footprint: B-trees, the sorter, string functions. ROWS is filled in.
create table t(id integer primary key, k text, v real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < ROWS)
insert into t select i, printf('%x-%d', (i * 2654435761) % 1000003, i % 97), (i * 37 % 1009) / 7.0 from n;
create index by_k on t(k);
select count(*), sum(v) from t where k like '%a%-1_';
select substr(k, 1, 2) p, avg(v) from t group by p order by 2 desc limit 3;
select count(*) from t a join t b on a.k = b.k where a.id % 3 = 0;
